package io.reactorrdma.internal.poller;

import org.jspecify.annotations.Nullable;

/** An action that runs once before the poller next crosses to C, however often it was scheduled. Poller only. */
public final class Deferred {
    private final Poller poller;
    private final Runnable action;
    private boolean scheduled;

    /** It is its own queue node, so scheduling cannot fail for want of heap. */
    @Nullable
    Deferred next;

    public Deferred(Poller poller, Runnable action) {
        this.poller = poller;
        this.action = action;
    }

    public void schedule() {
        if (!scheduled) {
            scheduled = true;
            poller.defer(this);
        }
    }

    void run() {
        scheduled = false;
        action.run();
    }
}
