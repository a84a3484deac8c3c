package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.loop.ScheduledTask;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * The end of a queue pair. It stops and frees the native endpoint, once the peer is out of our memory or has had its
 * time to get out, and then has all else ended.
 */
final class QueuePairTeardown {
    private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final Duration RETRY = Duration.ofMillis(1);

    private enum State {
        NOT_BEGUN,
        STOPPING,
        CLOSED
    }

    private final Poller poller;

    /** It is told whether the peer is out of our memory. */
    private final Consumer<Boolean> endAll;

    private State state = State.NOT_BEGUN;
    private ScheduledTask retry = () -> {};
    private long sinceNanos;
    private boolean peerIsOut = true;

    QueuePairTeardown(Poller poller, Consumer<Boolean> endAll) {
        this.poller = poller;
        this.endAll = endAll;
    }

    /**
     * Goes on by itself. If the heap runs out, the queue pair stays a handler, and another call takes it up from there.
     * Endpoint 0 is one that was never made.
     */
    void proceed(long id, long endpoint) {
        retry.cancel();
        if (state == State.NOT_BEGUN) {
            state = endpoint == 0 ? State.CLOSED : State.STOPPING;
            sinceNanos = poller.nanoTime();
        }
        if (state == State.STOPPING && !tryClose(endpoint)) {
            retry = poller.schedule(RETRY, () -> proceed(id, endpoint));
            return;
        }
        try {
            endAll.accept(peerIsOut);
        } catch (OutOfMemoryError e) {
            throw e;
        } catch (Throwable e) {
            SafeRunner.report(e);
        }
        poller.handlers().remove(id);
    }

    private boolean tryClose(long endpoint) {
        poller.natives().post(); // no record may name the endpoint after it is freed
        int result = Natives.endpointStop(endpoint);
        peerIsOut = result != Errno.EBUSY;
        if (peerIsOut ? result != Errno.EINPROGRESS : poller.nanoTime() - sinceNanos >= PATIENCE_NANOS) {
            Natives.endpointClose(endpoint);
            state = State.CLOSED;
        }
        return state == State.CLOSED;
    }
}
