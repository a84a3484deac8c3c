package io.reactorrdma.internal.link;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.poller.Guard;
import io.reactorrdma.internal.poller.Timers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The end of a link. It stops and frees the native endpoint, once the peer is out of our memory or has had its time to
 * get out, and then ends all that the link has.
 */
final class Teardown {
    private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final Duration RETRY = Duration.ofMillis(1);

    private final Link link;
    private final long id;
    private final RdmaException cause;
    private final @Nullable Queues queues;
    private final long sinceNanos = System.nanoTime();
    private @Nullable Seats seats;
    private long endpoint;
    private boolean peerIsOut = true;
    private boolean counted;
    private Timers.@Nullable Timer retry;

    /** Endpoint 0 is one that was never made. */
    Teardown(Link link, long id, long endpoint, RdmaException cause, @Nullable Queues queues, @Nullable Seats seats) {
        this.link = link;
        this.id = id;
        this.endpoint = endpoint;
        this.cause = cause;
        this.queues = queues;
        this.seats = seats;
    }

    /** Goes on by itself. If the heap runs out, the link stays a handler, and another call takes it up from there. */
    void proceed() {
        if (retry != null) {
            retry.cancel();
        }
        if (!closeEndpoint()) {
            retry = link.poller().timers().after(RETRY, this::proceed);
            return;
        }
        try {
            endAll();
        } catch (OutOfMemoryError e) {
            throw e;
        } catch (Throwable e) {
            Guard.report(e);
        }
        link.poller().handlers().remove(id);
    }

    private boolean closeEndpoint() {
        if (endpoint != 0) {
            link.poller().post(); // no record may name the endpoint after it is freed
            int result = Natives.endpointStop(endpoint);
            peerIsOut = result != Errno.EBUSY;
            if (peerIsOut ? result != Errno.EINPROGRESS : System.nanoTime() - sinceNanos >= PATIENCE_NANOS) {
                Natives.endpointClose(endpoint);
                endpoint = 0;
            }
        }
        return endpoint == 0;
    }

    private void endAll() {
        if (queues != null) {
            queues.close();
        }
        for (Exposure exposure : List.copyOf(link.exposures())) {
            exposure.end(peerIsOut);
        }
        link.backlogs().failAll();
        link.settings().group().ifPresent(group -> group.leave(link));
        if (seats != null) {
            seats.leave(link);
            seats = null;
        }
        link.counters().closed += link.wasConnected() && !counted ? 1 : 0;
        counted = true;
        link.handler().onClosed(cause);
        if (queues != null) {
            queues.device().leave(link);
        }
    }
}
