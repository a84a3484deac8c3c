package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;

/** What has come of the message that is under way: on the heap, or side by side where the peer wrote it. */
final class Fragments {
    /** Each loop's array for putting together a message that will only be lent. The collector may have it. */
    private static final ThreadLocal<WeakReference<ByteBuffer>> SPARE = new ThreadLocal<>();

    private enum Place {
        NONE,
        OWN_ARRAY,
        SPARE_ARRAY,
        IN_PLACE
    }

    /** Takes a whole message, whose array it may keep if that is {@code owned}. */
    interface Sink {
        void deliver(ByteBuffer bytes, int index, boolean owned);
    }

    private Place place = Place.NONE;
    private ByteBuffer bytes = HeapBuffers.NOTHING;
    private int start;
    private int length;

    void begin() {
        drop();
        length = 0;
    }

    void beginInPlace(ByteBuffer ring, int index) {
        place = Place.IN_PLACE;
        bytes = ring;
        start = index;
        length = 0;
    }

    boolean isUnderWay() {
        return place != Place.NONE;
    }

    boolean isInPlace() {
        return place == Place.IN_PLACE;
    }

    int length() {
        return length;
    }

    /** Returns false if it takes {@link #moveToHeap} first. */
    @SuppressWarnings("ReferenceEquality") // the same buffer, not the same bytes
    boolean tryAdd(ByteBuffer source, int index, int size) {
        if (isInPlace() ? source != bytes || index != start + length : size > bytes.capacity() - length) {
            return false;
        }
        if (!isInPlace()) {
            int end = length;
            bytes.put(end, source, /* offset= */ index, /* length= */ size);
        }
        length += size;
        return true;
    }

    /** Moves what has come into an array. One that is only to be {@code lent} may be longer. */
    void moveToHeap(int capacity, boolean lent) {
        WeakReference<ByteBuffer> spare = lent ? SPARE.get() : null;
        ByteBuffer array = spare == null ? null : spare.get();
        if (lent) {
            SPARE.remove();
        }
        if (array == null || array.capacity() < capacity) {
            array = HeapBuffers.allocate(capacity, "Lower maxMessageSize", RdmaException.Outcome.UNKNOWN);
        }
        bytes = array.put(0, bytes, start, length);
        start = 0;
        place = lent ? Place.SPARE_ARRAY : Place.OWN_ARRAY;
    }

    /** Lets go of the bytes, while the message goes on. */
    void drop() {
        place = Place.OWN_ARRAY;
        bytes = HeapBuffers.NOTHING;
        start = 0;
    }

    /** Counts bytes of a message that has been dropped. */
    void skip(int size) {
        length += size;
    }

    void end() {
        drop();
        place = Place.NONE;
    }

    void endWith(Sink sink) {
        Place was = place;
        ByteBuffer whole = bytes;
        int index = start;
        end();
        sink.deliver(whole, index, was == Place.OWN_ARRAY);
        if (was == Place.SPARE_ARRAY) {
            SPARE.set(new WeakReference<>(whole));
        }
    }
}
