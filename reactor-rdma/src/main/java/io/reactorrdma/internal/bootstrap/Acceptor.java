package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One transport's listener, which lives on one poller. */
interface Acceptor {
    /**
     * What the listeners of one address share. All callbacks run on their poller.
     *
     * @param log limits the lines about single clients
     */
    record Context(
            PollerContext home,
            Settings settings,
            LogThrottle log,
            Consumer<Arrival> onRequest,
            Consumer<Acceptor> onClosed) {}

    /** Returns the address, with the port that was picked. */
    Address address();

    /** Returns why it does not listen, or null. */
    @Nullable
    RdmaException failure();

    /** Returns whether it is known to have failed for want of a free port. */
    boolean isPortTaken();

    void close();
}
