package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The members of a group, and their shared receive queue. That is a queue pair too, which takes only receives; it is
 * made when the first member shows which device it is to be on.
 */
public abstract class AbstractQueuePairGroup implements QueuePairGroup {
    private final PollerContext pollerContext;
    private final QueuePairOptions queueOptions;
    private final Set<ChannelContext> members = new LinkedHashSet<>();
    private @Nullable QueuePair queue;
    private boolean closed;

    /** With a receive depth of 0, each member has receives of its own. */
    protected AbstractQueuePairGroup(PollerContext pollerContext, QueuePairOptions queueOptions) {
        this.pollerContext = pollerContext;
        this.queueOptions = queueOptions;
    }

    /** The shared receive queue is open. */
    protected abstract void onQueue(QueuePair opened);

    /** A member has closed, and all its operations have ended. */
    protected abstract void onLeft();

    /** Returns whether this is closed, and so are all its members. */
    protected final boolean isDeserted() {
        return closed && members.isEmpty();
    }

    @Override
    public final PollerContext pollerContext() {
        return pollerContext;
    }

    @Override
    public final boolean sharesReceives() {
        return queueOptions.depths().receives() > 0;
    }

    @Override
    public final void join(TransportEndpoint member) {
        checkOpen();
        member.whenClosed(() -> {
            members.remove(member.context());
            onLeft();
        });
        members.add(member.context());
    }

    @Override
    public final long receiveQueueFor(ChannelContext member, ResolvedAddress route, DeviceContext device) {
        if (!sharesReceives()) {
            return 0;
        }
        QueuePair shared = queue == null ? open(member, route, device) : queue;
        shared.context().checkAlive();
        if (shared.queues().domain() != device.domain()) {
            throw new UnsupportedException("This group's receives are on "
                    + shared.context().transport() + " "
                    + shared.queues().domain().device() + ", and this endpoint is not. Give it a group of its own.");
        }
        return shared.queues().endpoint();
    }

    private QueuePair open(ChannelContext member, ResolvedAddress route, DeviceContext device) {
        QueuePair opened =
                new QueuePair(pollerContext, route.as(QueuePairType.RECEIVE_QUEUE), member.peer(), queueOptions);
        opened.create(device.domain().device());
        queue = opened;
        onQueue(opened);
        return opened;
    }

    protected final void checkOpen() {
        if (closed) {
            throw new InvalidStateException("This endpoint group is disposed. Make a new one.");
        }
    }

    protected final void close() {
        closed = true;
        List.copyOf(members).forEach(member -> member.close("ended with its group"));
        if (queue != null) {
            queue.context().close("ended with its group");
        }
    }
}
