package io.reactorrdma.samples.support;

import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** Round-trip times, to three significant digits. Not thread-safe. */
public final class Latencies {
    private static final long LONGEST_NANOS = TimeUnit.HOURS.toNanos(1);

    private final Histogram nanos = new Histogram(LONGEST_NANOS, 3);

    public void record(long roundTripNanos) {
        nanos.recordValue(Math.min(roundTripNanos, LONGEST_NANOS));
    }

    public double microsAt(double percentile) {
        return nanos.getValueAtPercentile(percentile) / 1e3;
    }
}
