package io.reactorrdma.internal.loop;

import java.util.function.Consumer;

/** Keeps a flood of peers from becoming a flood of lines: ten at once, and then one a second. Any thread. */
public final class LogThrottle {
    private static final long INTERVAL_NANOS = 1_000_000_000;
    private static final int BURST = 10;

    private long repaidAtNanos = System.nanoTime();
    private long skipped;

    /** Gives the line to {@code log}, unless too many have come lately. */
    public void log(Consumer<String> log, String line) {
        long missed;
        synchronized (this) {
            long now = System.nanoTime();
            long owed = Math.max(0, repaidAtNanos - now);
            if (owed > (BURST - 1) * INTERVAL_NANOS) {
                skipped++;
                return;
            }
            repaidAtNanos = now + owed + INTERVAL_NANOS;
            missed = skipped;
            skipped = 0;
        }
        log.accept(missed == 0 ? line : line + " (" + missed + " more lines were left out.)");
    }
}
