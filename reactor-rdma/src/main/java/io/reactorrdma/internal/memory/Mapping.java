package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.memory.durable.FileBackend;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;

/** Memory outside the heap that starts as zeros, unless it is a user's. Any thread. */
sealed interface Mapping extends FileBackend.Pages {
    /** Returns the address of the first byte; without natives, a number that is aligned alike. */
    long address();

    /** Returns the memfd behind it, or -1. */
    default int fd() {
        return -1;
    }

    /** Frees the pages, and leaves the addresses mapped. */
    default void release() {}

    /** For when no view of it is reachable. */
    default void unmap() {}

    /** Commits the pages. Shareable memory can be given to a shm peer, and costs a descriptor. */
    static Mapping allocate(long length, boolean shareable) {
        if (!NativeLibrary.isAvailable()) {
            return Direct.allocate(length);
        }
        int[] fd = new int[1];
        long address = Natives.memoryAllocate(Math.max(1, length), shareable, fd);
        return new Mapped(Errno.check(address, "allocate " + length + " bytes"), Math.max(1, length), fd[0]);
    }

    /** With natives, a page takes no memory until it is written. */
    static Mapping reserve(long length) {
        if (!NativeLibrary.isAvailable()) {
            return Direct.allocate(length);
        }
        long address = Natives.memoryReserve(Math.max(1, length));
        return new Mapped(Errno.check(address, "allocate " + length + " bytes"), Math.max(1, length), -1);
    }

    /** Takes what remains of a direct buffer. */
    static Mapping of(ByteBuffer buffer) {
        return NativeLibrary.isAvailable()
                ? new Borrowed(Natives.bufferAddress(buffer) + buffer.position(), buffer)
                : Direct.of(buffer.slice());
    }

    /** Pages of our own. */
    record Mapped(long address, long length, int fd) implements Mapping {
        @Override
        public ByteBuffer view(long offset, int size) {
            return Natives.bufferAt(address + offset, size).order(LITTLE_ENDIAN);
        }

        @Override
        public void release() {
            Natives.memoryRelease(address, length, fd);
        }

        @Override
        public void unmap() {
            Natives.memoryUnmap(address, length);
        }
    }

    /** A file that is only read. */
    record OfFile(ReadOnlyFile file, long address) implements Mapping {
        /** Takes the file over, or closes it. */
        static OfFile of(ReadOnlyFile file) {
            try {
                return new OfFile(file, NativeLibrary.isAvailable() ? file.map() : Direct.nextAddress());
            } catch (RuntimeException e) {
                file.close();
                throw e;
            }
        }

        @Override
        public ByteBuffer view(long offset, int size) {
            return (NativeLibrary.isAvailable() ? Natives.bufferAt(address + offset, size) : file.map(offset, size))
                    .order(LITTLE_ENDIAN);
        }

        @Override
        public void release() {
            if (NativeLibrary.isAvailable()) {
                Natives.memoryDetach(address, Math.max(1, file.length()));
            }
            file.close();
        }

        @Override
        public void unmap() {
            if (NativeLibrary.isAvailable()) {
                Natives.memoryUnmap(address, Math.max(1, file.length()));
            }
        }
    }

    /** The memory of a user's buffer, which this keeps reachable. */
    record Borrowed(long address, ByteBuffer buffer) implements Mapping {
        @Override
        public ByteBuffer view(long offset, int size) {
            return Natives.bufferAt(address + offset, size).order(LITTLE_ENDIAN);
        }
    }

    /** A direct buffer, which the collector frees. */
    record Direct(long address, ByteBuffer buffer) implements Mapping {
        private static final int ALIGNMENT = 64;
        private static final int MAX_LENGTH = Integer.MAX_VALUE - (1 << 20);
        private static final AtomicLong COUNT = new AtomicLong();

        static long nextAddress() {
            return COUNT.incrementAndGet() << (Integer.SIZE - 1);
        }

        static Direct of(ByteBuffer buffer) {
            return new Direct(nextAddress() + buffer.alignmentOffset(0, ALIGNMENT), buffer);
        }

        static Direct allocate(long length) {
            if (length > MAX_LENGTH) {
                throw new LimitException("Without the native library a region has at most " + MAX_LENGTH
                        + " bytes, not " + length + ". Make several.");
            }
            try {
                return of(
                        ByteBuffer.allocateDirect((int) length + 2 * ALIGNMENT).alignedSlice(ALIGNMENT));
            } catch (OutOfMemoryError e) {
                throw new LimitException("Cannot allocate " + length
                        + " bytes. Close what is not needed, or raise -XX:MaxDirectMemorySize."
                        + " With -XX:+DisableExplicitGC, what is closed may stay.");
            }
        }

        @Override
        public ByteBuffer view(long offset, int size) {
            return buffer.slice((int) offset, size).order(LITTLE_ENDIAN);
        }
    }
}
