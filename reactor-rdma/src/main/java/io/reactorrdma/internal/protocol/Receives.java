package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.Buffer;
import io.reactorrdma.internal.memory.BufferPool;
import java.util.ArrayDeque;

/** The receives of a connection. They start small, so that an idle one costs little, and grow when the peer asks. */
final class Receives {
    static final int COUNT = 16;
    static final int FIRST_SHIFT = Integer.numberOfTrailingZeros(BufferPool.SMALL);

    private final Queues queues;
    private final BufferCredits credits;
    private final ArrayDeque<Buffer> completed = new ArrayDeque<>();
    private boolean growing;

    Receives(Queues queues, BufferCredits credits) {
        this.queues = queues;
        this.credits = credits;
    }

    /** Posts the receives that our hello announces. */
    static void postFirst(Queues queues) {
        for (int i = 0; i < COUNT; i++) {
            queues.postReceive(queues.buffers().acquire(BufferPool.SMALL));
        }
    }

    void grow() {
        growing = true;
    }

    void onCompleted(Piece piece) {
        completed.add(piece.takeBuffer());
    }

    /** Returns whether so few await {@link #repost} that a reply may go first. */
    boolean canWait() {
        return completed.size() < COUNT / 4;
    }

    void repost() {
        for (Buffer buffer = completed.poll(); buffer != null; buffer = completed.poll()) {
            Buffer larger = growing && buffer.capacity() == BufferPool.SMALL
                    ? queues.buffers().tryKeepLarge()
                    : null;
            if (larger != null) {
                queues.buffers().release(buffer);
            }
            Buffer posted = larger == null ? buffer : larger;
            queues.postReceive(posted);
            credits.owe(posted.capacity());
        }
    }

    /** Once the link has closed. */
    void close() {
        completed.forEach(queues.buffers()::release);
        completed.clear();
    }
}
