package io.reactorrdma.memory;

/** What a flush must prove about the earlier writes on its connection. */
public enum Flush {
    /** Every CPU and device of the owner sees them. */
    VISIBLE,
    /** They survive a loss of power. A {@code file} or {@code pmem} region gives this; plain memory refuses. */
    DURABLE
}
