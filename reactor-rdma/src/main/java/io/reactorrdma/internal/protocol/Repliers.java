package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.reactive.Downstream;

/** Whoever may still reply to what the peer has sent: a server's handler, and the subscribers with their operators. */
final class Repliers {
    private final Outbox outbox;
    private final Inbox inbox;
    private final Notifications notifications;
    private volatile boolean hasHandler;
    private volatile boolean handlerOnlyWaits;

    Repliers(Outbox outbox, Inbox inbox, Notifications notifications) {
        this.outbox = outbox;
        this.inbox = inbox;
        this.notifications = notifications;
    }

    boolean hasHandler() {
        return hasHandler;
    }

    /** Any thread. */
    void setHandler(boolean runs) {
        hasHandler = runs;
    }

    /** Somebody has subscribed to the end of the connection. Any thread. */
    void onWaiting(Object waiter, boolean isHandler) {
        if (!Downstream.races(waiter)) {
            handlerOnlyWaits |= isHandler;
            inbox.outlet().onWaiting(waiter);
            notifications.outlet().onWaiting(waiter);
        }
    }

    /** Returns whether a stream that we send is made of what we receive, and so ends only after the peer's does. */
    boolean feedOutput() {
        return inbox.feedsOutput() || notifications.outlet().context().hasKey(outbox);
    }

    /** Returns whether a reply may yet be subscribed. A stream that is fed by ours is subscribed already. */
    boolean mayReply(boolean peerWaitsForEnd) {
        boolean endWillCome = !peerWaitsForEnd || inbox.isWhole();
        boolean handlerWorks = hasHandler && !handlerOnlyWaits && (inbox.hasReceived() || notifications.hasReceived());
        return !outbox.isShut()
                && !feedOutput()
                && ((handlerWorks && endWillCome)
                        || inbox.outlet().isSubscriberAtWork(endWillCome)
                        || notifications.outlet().isSubscriberAtWork(endWillCome));
    }
}
