package io.reactorrdma.internal.transport.shm;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.memory.AtomicAccess;
import io.reactorrdma.internal.transport.MessageChannel;
import java.nio.ByteBuffer;

/** Reads the records of the peer's ring in place. */
final class RingReader {
    private final ByteBuffer bytes;
    private final int start;
    private final int end;
    private final int consumedAt;

    private int head;
    private int number;
    /** Stored so that the load is not compiled away. */
    @SuppressWarnings("UnusedVariable")
    private long secondLine;

    RingReader(ByteBuffer bytes, int ours, int theirs) {
        this.bytes = bytes;
        start = theirs + RingLayout.RECORDS;
        end = theirs + RingLayout.SIZE - RingLayout.LINE;
        consumedAt = ours + RingLayout.CONSUMED;
        head = start;
    }

    /** Returns the header of the next record, or 0 if there is none. */
    long peek() {
        long header = AtomicAccess.getLongAcquire(bytes, head);
        // Most records go on into the next cache line, which is then fetched beside this one and not after it.
        secondLine = bytes.getLong(Math.min(head + RingLayout.LINE, end));
        return RingLayout.isStamped(header, number) ? header : 0;
    }

    /** Hands on the record that has this header, and returns its size. */
    int deliver(long header, MessageChannel.Listener listener) {
        int length = RingLayout.lengthOf(header);
        int size = RingLayout.sizeOf(length);
        int kind = RingLayout.kindOf(header);
        require(size <= end - head || kind == RingLayout.WRAP, "a record runs past the end of its ring");
        if (kind == RingLayout.PACKET) {
            int from = head + RingLayout.HEADER;
            listener.onPacket(bytes, from, from + length, RingLayout.valueOf(header));
        } else if (kind == RingLayout.IMMEDIATE) {
            listener.onImmediate(RingLayout.valueOf(header));
        } else {
            require(kind == RingLayout.WRAP, "a record is of an unknown kind");
        }
        head = kind == RingLayout.WRAP ? start : head + size;
        number++;
        return size;
    }

    /** Lets the peer overwrite what has been delivered. */
    void release() {
        AtomicAccess.putLongRelease(bytes, consumedAt, head - start);
    }
}
