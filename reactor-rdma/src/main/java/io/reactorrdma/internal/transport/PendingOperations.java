package io.reactorrdma.internal.transport;

import io.reactorrdma.error.LimitException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** All that is under way on one channel, and must end with it. Event loop only. */
public final class PendingOperations {
    /** Memory that the peer may reach. */
    interface Lease {
        /** The keys to it have gone with the channel. */
        void end(boolean peerIsOut);
    }

    private final ChannelContext context;
    private final int limit;
    private final Runnable checkRoom = this::checkRoom;
    private final List<OperationQueue> queues = new ArrayList<>();
    private final Set<Lease> leases = new LinkedHashSet<>();

    public PendingOperations(ChannelContext context, int limit) {
        this.context = context;
        this.limit = limit;
    }

    /** Returns a new queue, which the caller drains, if at all. */
    public OperationQueue newQueue() {
        OperationQueue queue = new OperationQueue(context, checkRoom);
        queues.add(queue);
        return queue;
    }

    private void checkRoom() {
        int pending = 0;
        for (int i = 0; i < queues.size(); i++) {
            pending += queues.get(i).size();
        }
        if (pending >= limit && context.isUsable()) {
            throw new LimitException(pending + " operations are pending on this connection already. Limit their"
                    + " concurrency, or raise maxPendingOperations.");
        }
    }

    void add(Lease lease) {
        leases.add(lease);
    }

    void remove(Lease lease) {
        leases.remove(lease);
    }

    /**
     * Ends it all, once the transport has let go of it. It may be called again.
     *
     * @param peerIsOut false if the peer is stopped in the middle of a copy
     */
    public void endAll(boolean peerIsOut) {
        List.copyOf(leases).forEach(lease -> lease.end(peerIsOut));
        queues.forEach(OperationQueue::failAll);
    }
}
