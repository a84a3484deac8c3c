package io.reactorrdma.bench.worker;

import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The times of calls that follow one another on an event loop. */
final class RoundTrips {
    private final Latencies latencies = new Latencies();
    private final CompletableFuture<Sample> sample = new CompletableFuture<>();
    private final long startNanos = System.nanoTime();
    private final Duration duration;
    private long lastNanos = startNanos;
    private long count;

    RoundTrips(Duration duration) {
        this.duration = duration;
    }

    /** Takes whether a reply was right, and returns whether to call again. */
    boolean onReply(boolean isRight) {
        Payloads.require(isRight, count++);
        long now = System.nanoTime();
        latencies.record(now - lastNanos);
        lastNanos = now;
        boolean goesOn = now - startNanos < duration.toNanos();
        if (!goesOn) {
            sample.complete(Sample.of(latencies, count, startNanos));
        }
        return goesOn;
    }

    void onFailure(Throwable error) {
        sample.completeExceptionally(error);
    }

    Sample await() {
        return sample.join();
    }
}
