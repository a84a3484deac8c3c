package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.Buffer;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryBudget;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The receives of a connection. They start small, so that an idle one costs little, and grow when the peer asks. */
final class Receives {
    static final int COUNT = 16;
    static final int FIRST_SHIFT = Integer.numberOfTrailingZeros(BufferPool.SMALL);

    private final Queues queues;
    private final BufferCredits credits;
    private final MemoryBudget.Account account;
    private final ArrayDeque<Buffer> completed = new ArrayDeque<>();
    private boolean growing;

    Receives(Queues queues, BufferCredits credits, MemoryBudget.Account account) {
        this.account = account;
        this.queues = queues;
        this.credits = credits;
    }

    /** Posts the receives that our hello announces. */
    static void postFirst(Queues queues) {
        for (int i = 0; i < COUNT; i++) {
            queues.postReceive(queues.buffers().acquire(BufferPool.SMALL));
        }
    }

    void setGrowing(boolean value) {
        growing = value;
    }

    void onCompleted(Piece piece) {
        completed.add(piece.takeBuffer());
    }

    /** Returns whether so few await {@link #repost} that a reply may go first. */
    boolean canWait() {
        return completed.size() < COUNT / 4;
    }

    void repost() {
        for (Buffer buffer = completed.peek(); buffer != null; buffer = completed.peek()) {
            Buffer posted = resize(buffer);
            completed.remove();
            queues.postReceive(posted);
            credits.owe(posted.capacity());
        }
    }

    private Buffer resize(Buffer buffer) {
        if (growing == (buffer.capacity() > BufferPool.SMALL)) {
            return buffer;
        }
        Buffer other = growing ? tryLarge() : trySmall();
        if (other == null) {
            return buffer;
        }
        queues.buffers().release(buffer);
        if (!growing) {
            account.give(MemoryBudget.Use.BUFFERS, BufferPool.LARGE);
            queues.buffers().trim();
        }
        return other;
    }

    private @Nullable Buffer tryLarge() {
        if (!account.tryTake(MemoryBudget.Use.BUFFERS, BufferPool.LARGE)) {
            return null;
        }
        Buffer large = queues.buffers().tryKeepLarge();
        if (large == null) {
            account.give(MemoryBudget.Use.BUFFERS, BufferPool.LARGE);
        }
        return large;
    }

    private @Nullable Buffer trySmall() {
        try {
            return queues.buffers().acquire(BufferPool.SMALL);
        } catch (LimitException e) {
            return null; // no more memory can be locked, and the large buffer serves as well
        }
    }

    /** Once the link has closed. */
    void close() {
        while (!completed.isEmpty()) {
            queues.buffers().release(completed.remove());
        }
    }
}
