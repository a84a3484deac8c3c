package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.protocol.flow.ReceiveWindow;
import java.util.concurrent.atomic.AtomicLong;

/** Bounds the messages that {@code trySend} has accepted, by the peer's window and by the budget. Any thread. */
final class TrySendLimiter {
    private final AtomicLong cost = new AtomicLong();
    private final MemoryBudget.Account account;
    private final int limit;

    /** What the budget has granted beyond a first window. Written under this lock. */
    private volatile long extra;

    TrySendLimiter(MemoryBudget.Account account, int limit) {
        this.account = account;
        this.limit = limit;
    }

    /**
     * Counts a message until {@link #remove}, and returns whether it fits behind {@code pending} bytes. One always
     * does.
     */
    boolean add(long bytes, long pending) {
        long before = Math.max(cost.getAndAdd(bytes), pending);
        long needed = before + bytes - ReceiveWindow.FIRST;
        return before == 0 || (before + bytes <= limit && (needed <= extra || grow(needed)));
    }

    private synchronized boolean grow(long needed) {
        long more = Math.min(limit, 2 * needed + ReceiveWindow.FIRST) - extra;
        boolean granted = more > 0 && account.tryTake(MemoryBudget.Use.WINDOWS, more);
        extra += granted ? more : 0;
        return needed <= extra;
    }

    /** Returns whether that was the last. */
    boolean remove(long bytes) {
        boolean last = cost.addAndGet(-bytes) == 0;
        if (last && extra > 0) {
            giveBack();
        }
        return last;
    }

    private synchronized void giveBack() {
        account.give(MemoryBudget.Use.WINDOWS, extra);
        extra = 0;
    }

    boolean isEmpty() {
        return cost.get() == 0;
    }
}
