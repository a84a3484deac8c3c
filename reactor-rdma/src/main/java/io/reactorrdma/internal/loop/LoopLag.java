package io.reactorrdma.internal.loop;

import org.jspecify.annotations.Nullable;

/**
 * How long a poller goes, while awake, without getting back to its loop. It lives on the idle strategy's clock
 * readings.
 */
public final class LoopLag {
    private static final long ASLEEP = Long.MIN_VALUE;
    private static final int TICKS_UNTIL_BLOCKED = 8;
    private static final long BLOCKED_FROM_NANOS = 10_000_000;

    // The poller writes them, and other threads read them without synchronization.
    private long seenAtNanos = ASLEEP;
    private long blockedNanos;

    private volatile @Nullable Thread thread;

    /** The watchdog's ticks for which the poller has not moved. Only the watchdog writes it. */
    volatile int blockedTicks;

    void setThread(Thread poller) {
        thread = poller;
    }

    @Nullable
    Thread thread() {
        return thread;
    }

    boolean isBlocked() {
        return blockedTicks >= TICKS_UNTIL_BLOCKED;
    }

    void onClock(long now) {
        if (seenAtNanos != ASLEEP && now - seenAtNanos >= BLOCKED_FROM_NANOS) {
            blockedNanos += now - seenAtNanos;
        }
        seenAtNanos = now;
    }

    void onSleep() {
        seenAtNanos = ASLEEP;
    }

    long seenAtNanos() {
        return seenAtNanos;
    }

    /** Returns how long ago the poller was in its loop; zero while it sleeps. */
    public long currentNanos() {
        long seen = seenAtNanos;
        return seen == ASLEEP ? 0 : Math.max(0, System.nanoTime() - seen);
    }

    /** Returns the sum of the absences of 10 ms or more that are over. */
    public long blockedNanos() {
        return blockedNanos;
    }
}
