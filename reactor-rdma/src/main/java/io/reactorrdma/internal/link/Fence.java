package io.reactorrdma.internal.link;

import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.poller.Poller;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Stops and frees a native endpoint, once its peer is out of our memory or has had its time to get out. */
final class Fence {
    private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final Duration RETRY = Duration.ofMillis(1);

    private Fence() {}

    /** Tells {@code done} whether the peer is surely out. Endpoint 0 is one that was never made. */
    static void stop(Poller poller, long endpoint, Consumer<Boolean> done) {
        if (endpoint == 0) {
            done.accept(true);
        } else {
            attempt(poller, endpoint, done, System.nanoTime());
        }
    }

    private static void attempt(Poller poller, long endpoint, Consumer<Boolean> done, long sinceNanos) {
        poller.post(); // no record may name the endpoint after it is freed
        boolean fenced = Natives.endpointStop(endpoint) != Errno.EBUSY;
        if (fenced || System.nanoTime() - sinceNanos >= PATIENCE_NANOS) {
            Natives.endpointClose(endpoint);
            done.accept(fenced);
        } else {
            poller.timers().after(RETRY, () -> attempt(poller, endpoint, done, sinceNanos));
        }
    }
}
