package io.reactorrdma.internal.protocol;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Operation;

/** An atomic write announces what the flushes before it have proved: it waits for them, and fails if one does. */
final class Flushes {
    private final Link link;

    /** The pieces of flushes that are posted and not complete. */
    private int inFlight;

    /** The flushes that have failed, and whose subscribers have not heard yet. */
    private int failed;

    private boolean sweeping;

    Flushes(Link link) {
        this.link = link;
    }

    void onPosted() {
        inFlight++;
    }

    void onCompleted() {
        inFlight--;
    }

    boolean areInFlight() {
        return inFlight > 0;
    }

    /** Refuses an operation that has just reached the poller, if it was subscribed behind a flush that has failed. */
    void check(RemoteOperation<?> operation) {
        if (failed > 0 && operation.has(Verb.ATOMIC_WRITE)) {
            throw behindFailure(operation);
        }
    }

    /** Fails the atomic writes behind a flush: those that wait, and those that come until {@link #onTold}. */
    void onFailed(RemoteOperation<?> flush, boolean wasQueued) {
        failed++;
        if (!wasQueued || sweeping) {
            return;
        }
        sweeping = true; // a batch that is stopped here has a flush too, and one sweep finds all that is behind that
        try {
            for (Operation waiting : link.backlogs().ordered().unposted()) {
                if (waiting instanceof RemoteOperation<?> behind
                        && behind.isBehind(flush)
                        && behind.has(Verb.ATOMIC_WRITE)) {
                    behind.stop(behindFailure(behind));
                }
            }
        } finally {
            sweeping = false;
        }
    }

    /** The subscriber of a failed flush is about to hear. */
    void onTold() {
        // After what was subscribed behind it, and before what its subscriber does next.
        link.poller().execute(() -> failed--);
    }

    private static AccessException behindFailure(Operation operation) {
        return new AccessException(
                "The flush that this atomic write was queued behind has failed or was cancelled. Repeat both.",
                operation.outcome());
    }
}
