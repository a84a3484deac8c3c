package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.poller.Counters;

/** Counts each time that a sender runs out of one kind of credit, not each time that it looks. */
final class Stall {
    private final Counters counters;
    private final Counters.Credit credit;
    private boolean stalled;

    Stall(Counters counters, Counters.Credit credit) {
        this.counters = counters;
        this.credit = credit;
    }

    /** Notes whether there is credit, and returns that. */
    boolean unless(boolean hasCredit) {
        if (!hasCredit && !stalled) {
            counters.countStall(credit);
        }
        stalled = !hasCredit;
        return hasCredit;
    }
}
