package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The receives of a connection. They start small, so that an idle one costs little, and grow when the peer asks. */
final class ReceiveBufferRing {
    static final int FIRST_COUNT = 16;
    /** Less those that are yet to be returned, they hold over 1 MB: what 400 Gb/s carries in 20 microseconds. */
    static final int MAX_COUNT = 30;

    private final WorkQueues queues;
    private final ReceiveCredits credits;
    private final MemoryBudget.Account account;
    private final ArrayDeque<RegisteredBuffer> completed = new ArrayDeque<>();
    private boolean growing;
    private int count = FIRST_COUNT;

    ReceiveBufferRing(WorkQueues queues, ReceiveCredits credits, MemoryBudget.Account account) {
        this.account = account;
        this.queues = queues;
        this.credits = credits;
    }

    /** Posts the receives that our parameters announce. */
    static void postFirst(WorkQueues queues) {
        for (int i = 0; i < FIRST_COUNT; i++) {
            queues.postReceive(queues.buffers().acquire(BufferPool.SMALL));
        }
    }

    void setGrowing(boolean value) {
        growing = value;
    }

    void onCompleted(PostedWork receive) {
        completed.add(receive.takeBuffer());
    }

    /** Returns whether so few await {@link #repost} that a reply may go first. */
    boolean canWait() {
        return completed.size() < FIRST_COUNT / 4;
    }

    void repost() {
        for (RegisteredBuffer buffer = completed.peek(); buffer != null; buffer = completed.peek()) {
            if (!growing && count > FIRST_COUNT && isLarge(buffer)) {
                count--;
                release(completed.remove());
                continue;
            }
            RegisteredBuffer posted = resize(buffer);
            completed.remove();
            post(posted);
            // One more for each that the peer has used, but not at the cost of other connections' first.
            RegisteredBuffer extra = growing
                            && isLarge(buffer)
                            && count < MAX_COUNT
                            && queues.buffers().hasPlenty()
                    ? tryLarge()
                    : null;
            if (extra != null) {
                count++;
                post(extra);
            }
        }
    }

    private void post(RegisteredBuffer buffer) {
        queues.postReceive(buffer);
        credits.owe(buffer.capacity());
    }

    private static boolean isLarge(RegisteredBuffer buffer) {
        return buffer.capacity() > BufferPool.SMALL;
    }

    private RegisteredBuffer resize(RegisteredBuffer buffer) {
        if (growing == isLarge(buffer)) {
            return buffer;
        }
        RegisteredBuffer other = growing ? tryLarge() : trySmall();
        if (other == null) {
            return buffer;
        }
        release(buffer);
        return other;
    }

    private void release(RegisteredBuffer buffer) {
        queues.buffers().release(buffer);
        if (isLarge(buffer)) {
            account.give(MemoryBudget.Use.BUFFERS, BufferPool.LARGE);
            queues.buffers().trim();
        }
    }

    private @Nullable RegisteredBuffer tryLarge() {
        if (!account.tryTake(MemoryBudget.Use.BUFFERS, BufferPool.LARGE)) {
            return null;
        }
        RegisteredBuffer large = queues.buffers().tryKeepLarge();
        if (large == null) {
            account.give(MemoryBudget.Use.BUFFERS, BufferPool.LARGE);
        }
        return large;
    }

    private @Nullable RegisteredBuffer trySmall() {
        try {
            return queues.buffers().acquire(BufferPool.SMALL);
        } catch (LimitException e) {
            return null; // no more memory can be locked, and the large buffer serves as well
        }
    }

    /** Once the channel has closed. */
    void close() {
        while (!completed.isEmpty()) {
            queues.buffers().release(completed.remove());
        }
    }
}
