package io.reactorrdma.internal.protocol.call;

import io.reactorrdma.internal.memory.MemoryBudget;

/**
 * The heap that a responder holds for its peer: requests that were not offered, until they are answered, and
 * replies, until they have gone. Event loop only.
 */
final class Backlog {
    /** Up to this much is not counted, so that short calls take no lock. */
    private static final int FREE = 16 << 10;

    private final MemoryBudget budget;
    private final MemoryBudget.Account account;
    private long held;
    private long charged;
    /** The longest that was added, since little was held. */
    private int longest;

    Backlog(MemoryBudget budget, MemoryBudget.Account account) {
        this.budget = budget;
        this.account = account;
    }

    /** Or takes away, if negative. */
    void add(int bytes) {
        held += bytes;
        longest = held <= FREE ? 0 : Math.max(longest, bytes);
    }

    /** Returns whether to take no more requests for now. One long reply is no cause, or it would hold up short ones. */
    boolean isFull() {
        return held - longest > FREE && isOverdrawn();
    }

    /** Returns whether a request of this length may come without an offer. */
    boolean takesUnasked(int length) {
        return length <= FREE || !isOverdrawn();
    }

    private boolean isOverdrawn() {
        settle();
        return budget.isOverdrawn(MemoryBudget.Use.WINDOWS);
    }

    /** Brings the budget up to date. */
    void settle() {
        long due = held > FREE ? held : 0;
        if (due != charged) {
            account.add(MemoryBudget.Use.WINDOWS, due - charged);
            charged = due;
        }
    }
}
