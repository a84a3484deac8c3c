package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.internal.transport.ChannelContext;

/** Queue pairs on one poller that may share a receive queue. Poller only, unless a method says otherwise. */
public interface QueuePairGroup {
    /** Any thread. */
    PollerContext pollerContext();

    /** Any thread. */
    boolean sharesReceives();

    /** Returns the native receive queue for a member that is about to open, or 0 if it is to have its own. */
    long join(ChannelContext member, ResolvedAddress route, DeviceContext device);

    /** A member has closed, and all its operations have ended. */
    void leave(ChannelContext member);
}
