package io.reactorrdma.internal.link;

import io.reactorrdma.error.LimitException;
import java.util.ArrayList;
import java.util.List;

/** All the operations of one link. Poller only. */
public final class Backlogs {
    private final Link link;
    private final List<Backlog> all = new ArrayList<>();
    private final Backlog receives;
    private final Backlog control;
    private final Backlog ordered;

    Backlogs(Link link) {
        this.link = link;
        receives = add();
        control = add();
        ordered = add();
    }

    /** Returns a backlog that the link fails when it ends, and that the caller drains, if at all. */
    public Backlog add() {
        Backlog backlog = new Backlog(link);
        all.add(backlog);
        return backlog;
    }

    public Backlog receives() {
        return receives;
    }

    /** Returns the binds and invalidates, which wait for nothing but a place in the send queue. */
    public Backlog control() {
        return control;
    }

    /** Returns the operations that are posted in order. */
    public Backlog ordered() {
        return ordered;
    }

    /** Returns whether a message sent now arrives after the bytes of the ordered operations up to {@code mark}. */
    public boolean sendFollows(long mark) {
        return link.queues().ordering().ordersSendAfterWrite() ? ordered.hasPosted(mark) : ordered.hasEnded(mark);
    }

    void checkAdmits() {
        int pending = 0;
        for (int i = 0; i < all.size(); i++) {
            pending += all.get(i).size();
        }
        if (pending >= link.settings().maxPendingOperations() && link.isUsable()) {
            throw new LimitException(pending + " operations are pending on this connection already. Limit their"
                    + " concurrency, or raise maxPendingOperations.");
        }
    }

    void failAll() {
        all.forEach(Backlog::failAll);
    }
}
