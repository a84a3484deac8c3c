package io.reactorrdma.internal.metrics;

import java.util.concurrent.atomic.LongAdder;

/** What all requesters of one {@code Rdma} have and do. Any thread. */
public final class RequesterCounters {
    /** Those that take requests. */
    public final LongAdder connections = new LongAdder();
    /** The requests that wait for one. */
    public final LongAdder waiting = new LongAdder();

    public final LongAdder failedConnects = new LongAdder();
    public final LongAdder retries = new LongAdder();
}
