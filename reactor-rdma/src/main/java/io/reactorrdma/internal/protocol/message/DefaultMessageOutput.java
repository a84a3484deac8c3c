package io.reactorrdma.internal.protocol.message;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.memory.AbstractSlice;
import io.reactorrdma.internal.memory.ArrayAccess;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The output that an encoder is lent. One object serves every message of a stream. */
final class DefaultMessageOutput implements MessageOutput {
    private final int maxMessageSize;

    /** Returns a buffer with room for a frame of this many bytes at its start. */
    private final IntFunction<ByteBuffer> overflow;

    private ByteBuffer bytes = HeapBuffers.NOTHING;
    /** That of {@link #bytes}, if it has one. */
    private byte @Nullable [] array;

    private int start;
    private int position;

    /** -1 between messages. */
    private int limit = -1;
    /** Where the room of the buffer that was lent last ends. */
    private int end;

    /** Plain: only the borrower can find it equal to the current thread. */
    private @Nullable Thread borrower;

    DefaultMessageOutput(int maxMessageSize, IntFunction<ByteBuffer> overflow) {
        this.maxMessageSize = maxMessageSize;
        this.overflow = overflow;
    }

    /** Begins a message at {@code index} of a little-endian buffer. If it outgrows {@code room}, it moves. */
    @SuppressWarnings("ReferenceEquality") // the same buffer, not the same bytes
    void lend(ByteBuffer buffer, int index, int room) {
        // Storing a reference costs a barrier of the collector's, and these seldom change.
        if (bytes != buffer) {
            bytes = buffer;
            array = ArrayAccess.arrayOf(buffer);
        }
        borrow();
        start = index;
        position = index;
        end = index + room;
        limit = index + Math.min(room, maxMessageSize);
    }

    /** Returns whether a frame with a body this long fits behind the last message. */
    boolean hasRoomForNext(int length) {
        return length <= end - position - Frames.HEADER;
    }

    /** Begins the body of that frame. Returns whether the last one was written on this thread too. */
    boolean lendNext() {
        start = position + Frames.HEADER;
        position = start;
        limit = start + Math.min(end - start, maxMessageSize);
        return borrow();
    }

    private boolean borrow() {
        boolean isSame = borrower == Thread.currentThread();
        if (!isSame) {
            borrower = Thread.currentThread();
        }
        return isSame;
    }

    boolean isLent() {
        return limit >= 0;
    }

    void takeBack() {
        limit = -1;
    }

    void forgetArrayOver(int capacity) {
        if (array != null && array.length > capacity) {
            bytes = HeapBuffers.NOTHING;
            array = null;
        }
    }

    int length() {
        return position - start;
    }

    /** Moves the last message to where a frame's body starts in {@code target}, and lends that. */
    void moveTo(ByteBuffer target) {
        int length = length();
        target.put(Frames.HEADER, bytes, start, length);
        lend(target, Frames.HEADER, target.capacity() - Frames.HEADER);
        position += length;
    }

    /** Returns the index of the next {@code size} bytes, in what is then {@link #bytes}. */
    private int reserve(long size) {
        if (size > limit - position || borrower != Thread.currentThread()) {
            move(size);
        }
        return position;
    }

    private void move(long size) {
        if (limit < 0 || borrower != Thread.currentThread()) {
            throw new InvalidStateException(
                    "An encoder's output is valid only during the call, on that thread. Write the message there.");
        }
        int length = length();
        if (size > maxMessageSize - length) {
            throw OutboundMessageQueue.tooLong(length + size, maxMessageSize);
        }
        moveTo(overflow.apply(Frames.HEADER + (int) Math.min(maxMessageSize, 2L * length + size)));
    }

    private MessageOutput advance(int index, int size) {
        position = index + size;
        return this;
    }

    @Override
    public MessageOutput putByte(byte value) {
        int index = reserve(Byte.BYTES);
        if (array == null) {
            bytes.put(index, value);
        } else {
            array[index] = value;
        }
        return advance(index, Byte.BYTES);
    }

    @Override
    public MessageOutput putShort(short value) {
        int index = reserve(Short.BYTES);
        if (array == null) {
            bytes.putShort(index, value);
        } else {
            ArrayAccess.putShort(array, index, value);
        }
        return advance(index, Short.BYTES);
    }

    @Override
    public MessageOutput putInt(int value) {
        int index = reserve(Integer.BYTES);
        if (array == null) {
            bytes.putInt(index, value);
        } else {
            ArrayAccess.putInt(array, index, value);
        }
        return advance(index, Integer.BYTES);
    }

    @Override
    public MessageOutput putLong(long value) {
        int index = reserve(Long.BYTES);
        if (array == null) {
            bytes.putLong(index, value);
        } else {
            ArrayAccess.putLong(array, index, value);
        }
        return advance(index, Long.BYTES);
    }

    @Override
    public MessageOutput put(byte[] source, int from, int length) {
        AbstractSlice.checkArray(source, from, length);
        int index = reserve(length);
        bytes.put(index, source, from, length);
        return advance(index, length);
    }

    @Override
    public MessageOutput put(ByteBuffer source) {
        int length = source.remaining();
        int index = reserve(length);
        bytes.put(index, source, source.position(), length);
        return advance(index, length);
    }

    @Override
    public MessageOutput put(Slice source) {
        if (!(source instanceof AbstractSlice ours)) {
            return put(source.viewAsByteBuffer(LITTLE_ENDIAN));
        }
        int index = reserve(ours.length());
        ours.copyTo(bytes, index);
        return advance(index, (int) ours.length());
    }
}
