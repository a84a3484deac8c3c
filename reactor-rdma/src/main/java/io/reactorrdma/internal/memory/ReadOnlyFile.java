package io.reactorrdma.internal.memory;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.memory.durable.StorageErrors;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Executor;

/**
 * The file of a region from {@code mapReadOnly}. The library reads it with system calls, and never through the
 * mapping: there a page that is missing faults, one that is cold stalls, and the end of a shortened file reads
 * as zeros. Any thread.
 */
public final class ReadOnlyFile {
    private static final int NO_DESCRIPTOR = -1;

    private final RandomAccessFile file;
    private final long length;
    private final int descriptor;
    private final Executor readers;

    private ReadOnlyFile(RandomAccessFile file, Executor readers) throws IOException {
        this.file = file;
        this.readers = readers;
        length = file.length();
        descriptor = NativeLibrary.isAvailable() ? Natives.fileDescriptor(file.getFD()) : NO_DESCRIPTOR;
    }

    /** Blocks. */
    static ReadOnlyFile open(Path path, Executor readers) {
        if (!Files.isRegularFile(path)) {
            throw StorageErrors.cannotOpen(
                    path,
                    Files.exists(path)
                            ? "it is not an ordinary file. Give one that is."
                            : "there is no such file, or its folder cannot be read. Check the path.");
        }
        try {
            return new ReadOnlyFile(new RandomAccessFile(path.toFile(), "r"), readers);
        } catch (IOException e) {
            throw StorageErrors.cannotOpen(
                    path, e.getMessage() + ". Check its permissions, and the limit on open files.");
        }
    }

    /** Returns its length when it was opened. */
    long length() {
        return length;
    }

    /** Returns the threads that may wait for its disk. */
    public Executor readers() {
        return readers;
    }

    /** Returns the address of a new mapping of all of it. It takes the native library. */
    long map() {
        return Errno.check(Natives.fileMap(descriptor, Math.max(1, length)), "map a file of " + length + " bytes");
    }

    /** Maps a part of it, until that is collected. */
    ByteBuffer map(long position, int size) {
        try {
            return file.getChannel().map(FileChannel.MapMode.READ_ONLY, position, size);
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** Copies bytes that are in the page cache, and returns whether all were. The region must be held meanwhile. */
    public boolean tryRead(long position, ByteBuffer target, int index, int count) {
        Objects.checkFromIndexSize(index, count, target.capacity());
        if (descriptor == NO_DESCRIPTOR) {
            return false;
        }
        return count
                == (target.isDirect()
                        ? Natives.fileReadCached(
                                descriptor, position, null, Natives.bufferAddress(target) + index, count)
                        : Natives.fileReadCached(
                                descriptor, position, target.array(), target.arrayOffset() + (long) index, count));
    }

    /** Blocks. */
    public ByteBuffer read(long position, int count) {
        ByteBuffer bytes = ByteBuffer.allocate(count);
        try {
            while (bytes.hasRemaining()) {
                if (file.getChannel().read(bytes, position + bytes.position()) < 0) {
                    throw new IOException("it has become shorter");
                }
            }
            return bytes;
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /** A peer may be told, so it has no path. */
    private static StorageException failure(IOException cause) {
        return new StorageException(
                "The file behind this region cannot be read: " + cause.getMessage() + ". Mend that, and map it again.",
                RdmaException.Outcome.NOT_PERFORMED);
    }

    void close() {
        try {
            file.close();
        } catch (IOException e) {
            SafeRunner.report(e);
        }
    }
}
