package io.reactorrdma.internal.link;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.UnsupportedException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Links on one poller that may share a receive queue. That is a link too, which takes only receives; it is made when
 * the first member shows which device it is to be on. Poller only, but for the plain getters.
 */
public abstract class Group {
    private final Station station;
    private final int receiveDepth;
    private final Set<Link> members = new LinkedHashSet<>();
    private @Nullable Link queue;
    private boolean closed;

    /** With a depth of 0, each member has receives of its own. */
    protected Group(Station station, int receiveDepth) {
        this.station = station;
        this.receiveDepth = receiveDepth;
    }

    /** The shared receive queue is open. */
    protected abstract void onQueue(Link opened);

    /** A member has closed, and all its operations have ended. */
    protected abstract void onLeft();

    /** Returns whether this is closed, and so are all its members. */
    protected final boolean isDeserted() {
        return closed && members.isEmpty();
    }

    public final Station station() {
        return station;
    }

    public final boolean sharesReceives() {
        return receiveDepth > 0;
    }

    /** Returns the native receive queue for a member that is about to open, or 0 if it is to have its own. */
    final long join(Link member, Route route, Device device) {
        checkOpen();
        members.add(member);
        if (!sharesReceives()) {
            return 0;
        }
        Link shared = queue == null ? open(member, route, device) : queue;
        shared.checkAlive();
        if (shared.queues().domain() != device.domain()) {
            throw new UnsupportedException("This group's receives are on " + shared.transport() + " "
                    + shared.queues().domain().device() + ", and this endpoint is not. Give it a group of its own.");
        }
        return shared.queues().endpoint();
    }

    private Link open(Link member, Route route, Device device) {
        Link opened = new Link(
                station,
                route.as(Kind.RECEIVE_QUEUE),
                member.peer(),
                new Settings().queueDepth(receiveDepth),
                new Queues.Depths(0, 0, receiveDepth));
        opened.create(device.domain().device());
        queue = opened;
        onQueue(opened);
        return opened;
    }

    final void leave(Link member) {
        members.remove(member);
        onLeft();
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
            queue.close("ended with its group");
        }
    }
}
