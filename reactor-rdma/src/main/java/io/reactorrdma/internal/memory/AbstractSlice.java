package io.reactorrdma.internal.memory;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The accessors of every slice, over whichever buffer holds an offset. */
public abstract class AbstractSlice implements Slice {
    /** Changes only in a lent slice. */
    long length;

    /** Throws unless the slice may be read now. */
    abstract void checkOpen();

    /** Throws unless the slice may be written now. {@link #endWrite} follows. */
    abstract void beginWrite();

    abstract void endWrite();

    /** Returns a little-endian buffer that holds {@code offset} and, if the slice does, the GiB after it. */
    abstract ByteBuffer buffer(long offset);

    abstract int index(long offset);

    /** Returns the address of the first byte, or 0 if it has none. */
    abstract long address();

    final void checkRange(long offset, long size) {
        if ((offset | size) < 0 || size > length - offset) {
            throw outOfRange(offset, size);
        }
    }

    final InvalidArgumentException outOfRange(long offset, long size) {
        checkOpen();
        return new InvalidArgumentException(
                size + " bytes at offset " + offset + " are not within a slice of " + length + " bytes.");
    }

    @Override
    public final long length() {
        return length;
    }

    private ByteBuffer readable(long offset, long size) {
        checkOpen();
        checkRange(offset, size);
        return buffer(offset);
    }

    final void checkAligned(long offset, int size) {
        checkRange(offset, size);
        if ((address() + offset) % size != 0) {
            throw new InvalidArgumentException("An ordered or atomic access needs an address that is a multiple of "
                    + size + ", and offset " + offset + " of this slice is not. Move the word, or the slice.");
        }
    }

    private void store(long offset, int size, long value) {
        checkRange(offset, size);
        ByteBuffer buffer = buffer(offset);
        beginWrite();
        switch (size) {
            case Byte.BYTES -> buffer.put(index(offset), (byte) value);
            case Short.BYTES -> buffer.putShort(index(offset), (short) value);
            case Integer.BYTES -> buffer.putInt(index(offset), (int) value);
            default -> buffer.putLong(index(offset), value);
        }
        endWrite();
    }

    @Override
    public byte getByte(long offset) {
        return readable(offset, Byte.BYTES).get(index(offset));
    }

    @Override
    public final void putByte(long offset, byte value) {
        store(offset, Byte.BYTES, value);
    }

    @Override
    public short getShort(long offset) {
        return readable(offset, Short.BYTES).getShort(index(offset));
    }

    @Override
    public final void putShort(long offset, short value) {
        store(offset, Short.BYTES, value);
    }

    @Override
    public int getInt(long offset) {
        return readable(offset, Integer.BYTES).getInt(index(offset));
    }

    @Override
    public final void putInt(long offset, int value) {
        store(offset, Integer.BYTES, value);
    }

    @Override
    public long getLong(long offset) {
        return readable(offset, Long.BYTES).getLong(index(offset));
    }

    @Override
    public final void putLong(long offset, long value) {
        store(offset, Long.BYTES, value);
    }

    @Override
    public final int getIntAcquire(long offset) {
        checkAligned(offset, Integer.BYTES);
        ByteBuffer buffer = readable(offset, Integer.BYTES);
        return address() == 0 ? buffer.getInt(index(offset)) : AtomicAccess.getIntAcquire(buffer, index(offset));
    }

    @Override
    public final void putIntRelease(long offset, int value) {
        checkAligned(offset, Integer.BYTES);
        beginWrite();
        AtomicAccess.putIntRelease(buffer(offset), index(offset), value);
        endWrite();
    }

    @Override
    public final long getLongAcquire(long offset) {
        checkAligned(offset, Long.BYTES);
        ByteBuffer buffer = readable(offset, Long.BYTES);
        return address() == 0 ? buffer.getLong(index(offset)) : AtomicAccess.getLongAcquire(buffer, index(offset));
    }

    @Override
    public final void putLongRelease(long offset, long value) {
        checkAligned(offset, Long.BYTES);
        beginWrite();
        AtomicAccess.putLongRelease(buffer(offset), index(offset), value);
        endWrite();
    }

    @Override
    public long fetchAndAdd(long offset, long delta) {
        checkAligned(offset, Long.BYTES);
        beginWrite();
        long old = AtomicAccess.fetchAndAdd(buffer(offset), index(offset), delta);
        endWrite();
        return old;
    }

    @Override
    public long compareAndSwap(long offset, long expected, long update) {
        checkAligned(offset, Long.BYTES);
        beginWrite();
        long old = AtomicAccess.compareAndSwap(buffer(offset), index(offset), expected, update);
        endWrite();
        return old;
    }

    @Override
    public final void get(long offset, byte[] target, int index, int size) {
        checkArray(target, index, size);
        if (size <= NativeMemory.MAX_ACCESS) {
            readable(offset, size).get(index(offset), target, index, size);
        } else {
            get(offset, ByteBuffer.wrap(target, index, size));
        }
    }

    @Override
    public final void get(long offset, ByteBuffer target) {
        readable(offset, target.remaining());
        for (long at = offset; target.hasRemaining(); ) {
            int part = Math.min(target.remaining(), NativeMemory.MAX_ACCESS);
            target.put(target.position(), buffer(at), index(at), part).position(target.position() + part);
            at += part;
        }
    }

    /** Copies all of a slice of at most a GiB into a buffer, whose position does not move. */
    public final void copyTo(ByteBuffer target, int index) {
        target.put(index, readable(0, length), index(0), (int) length);
    }

    @Override
    public final void put(long offset, byte[] source, int index, int size) {
        checkArray(source, index, size);
        put(offset, ByteBuffer.wrap(source, index, size));
    }

    @Override
    public final void put(long offset, ByteBuffer source) {
        checkRange(offset, source.remaining());
        beginWrite();
        try {
            for (long at = offset; source.hasRemaining(); ) {
                int part = Math.min(source.remaining(), NativeMemory.MAX_ACCESS);
                buffer(at).put(index(at), source, source.position(), part);
                source.position(source.position() + part);
                at += part;
            }
        } finally {
            endWrite();
        }
    }

    @Override
    public final void put(long offset, Slice source) {
        long total = source.length();
        checkRange(offset, total);
        // Backwards if the source may be overwritten before it is read.
        boolean backwards = source instanceof AbstractSlice ours && ours.address() < address() + offset;
        long done = 0;
        do {
            long part = Math.min(total - done, NativeMemory.MAX_ACCESS);
            long from = backwards ? total - done - part : done;
            put(offset + from, source.slice(from, part).viewAsByteBuffer(ByteOrder.LITTLE_ENDIAN));
            done += part;
        } while (done < total);
    }

    public static void checkArray(byte[] array, int index, int length) {
        if ((index | length) < 0 || length > array.length - index) {
            throw new InvalidArgumentException(
                    length + " bytes at index " + index + " are not within an array of " + array.length + " bytes.");
        }
    }
}
