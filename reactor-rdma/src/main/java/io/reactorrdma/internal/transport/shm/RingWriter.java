package io.reactorrdma.internal.transport.shm;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.memory.AtomicAccess;
import java.nio.ByteBuffer;

/**
 * Writes records into our ring in place. A record never wraps, and one line always stays free. The writer alone decides
 * where to wrap, so it can change the ring's capacity at any time.
 */
final class RingWriter {
    /** One page, so that light traffic touches no other. */
    static final int FIRST_CAPACITY = 4 << 10;

    private final ByteBuffer bytes;
    private final int base;
    private final int start;
    private final int consumedAt;
    private final HeldRecords held;

    private int end;
    private int tail;
    private int number;

    /** Where the peer reads next, as we last saw it. */
    private int head;

    RingWriter(ByteBuffer bytes, int ours, int theirs, HeldRecords held) {
        this.bytes = bytes;
        this.held = held;
        base = ours;
        start = ours + RingLayout.RECORDS;
        consumedAt = theirs + RingLayout.CONSUMED;
        end = ours + FIRST_CAPACITY;
        tail = start;
        head = start;
    }

    int capacity() {
        return end - base;
    }

    void setCapacity(int capacity) {
        end = base + capacity;
    }

    /** Returns the index of the next record's body. */
    int position() {
        return tail + RingLayout.HEADER;
    }

    /** Returns how long that body may be, as far as we know; negative if not even a header fits. */
    int room() {
        return (head > tail ? Math.min(head, end) : end) - RingLayout.LINE - position();
    }

    /** Looks at how far the peer has read, and wraps if that helps. Returns whether there is room then. */
    boolean makeRoom(int length) {
        head = readHead();
        if (room() < length && head - start - RingLayout.LINE - RingLayout.HEADER >= length) {
            wrap();
        }
        return room() >= length;
    }

    /** Goes back to the start, unless the peer has yet to read what is there. */
    void wrap() {
        if (head <= tail && head > start && !held.isFull()) {
            append(RingLayout.header(number, RingLayout.WRAP, 0, 0), start);
        }
    }

    private int readHead() {
        long consumed = AtomicAccess.getLongAcquire(bytes, consumedAt);
        require(
                consumed >= 0 && consumed < RingLayout.SIZE - RingLayout.RECORDS && consumed % RingLayout.LINE == 0,
                "it has read past the end of our ring");
        return start + (int) consumed;
    }

    /** Returns whether the peer has read on since {@link #makeRoom}. */
    boolean hasPeerAdvanced() {
        return AtomicAccess.getLongAcquire(bytes, consumedAt) != head - start;
    }

    /** Returns whether nothing that is unread lies beyond the first page. */
    boolean keepsToFirstPage() {
        head = readHead();
        return head <= tail && tail < base + FIRST_CAPACITY;
    }

    /** Ends the record whose body is at {@link #position}. */
    void append(int kind, int length, int value) {
        append(RingLayout.header(number, kind, length, value), tail + RingLayout.sizeOf(length));
    }

    private void append(long header, int next) {
        // The peer looks there next, and old bytes must not pass for a header. Reading is the cheaper way to be sure.
        if (RingLayout.isStamped(bytes.getLong(next), ++number)) {
            bytes.putLong(next, 0);
        }
        if (!held.hold(tail, header)) {
            AtomicAccess.putLongRelease(bytes, tail, header);
        }
        tail = next;
    }
}
