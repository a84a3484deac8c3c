package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.TransportEndpoint;

/** Queue pairs on one poller that may share a receive queue. Poller only, unless a method says otherwise. */
public interface QueuePairGroup {
    /** Any thread. */
    PollerContext pollerContext();

    /** Any thread. */
    boolean sharesReceives();

    /** Adds a member that is about to open, until it has closed. */
    void join(TransportEndpoint member);

    /** Returns the native receive queue for a member, or 0 if it is to have its own. */
    long receiveQueueFor(ChannelContext member, ResolvedAddress route, DeviceContext device);
}
