package io.reactorrdma.internal.loop;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * How long a poller goes, while awake, without getting back to its loop. It lives on the idle strategy's clock
 * readings.
 */
public final class LoopLag {
    /** Values below this are not times: each stands for one sleep. */
    private static final long ASLEEP_BELOW = Long.MIN_VALUE / 2;

    private static final int TICKS_UNTIL_BLOCKED = 8;
    private static final long BLOCKED_FROM_NANOS = 10_000_000;

    // The poller writes them, and other threads read them without synchronization.
    private final AtomicLong seenAtNanos = new AtomicLong(Long.MIN_VALUE);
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
        long seen = seenAtNanos();
        if (seen >= ASLEEP_BELOW && now - seen >= BLOCKED_FROM_NANOS) {
            blockedNanos += now - seen;
        }
        seenAtNanos.setPlain(now);
    }

    void onSleep(long sleepCount) {
        seenAtNanos.setRelease(Long.MIN_VALUE + sleepCount);
    }

    /** Counts a poller as awake from now if it was woken and is not back: a driver may be holding it. Any thread. */
    void awakenIf(BooleanSupplier wasWoken) {
        long seen = seenAtNanos.get();
        if (seen < ASLEEP_BELOW && wasWoken.getAsBoolean()) {
            seenAtNanos.compareAndSet(seen, System.nanoTime());
        }
    }

    long seenAtNanos() {
        return seenAtNanos.getPlain();
    }

    /** Returns how long ago the poller was in its loop; zero while it sleeps. */
    public long currentNanos() {
        long seen = seenAtNanos();
        return seen < ASLEEP_BELOW ? 0 : Math.max(0, System.nanoTime() - seen);
    }

    /** Returns the sum of the absences of 10 ms or more that are over. */
    public long blockedNanos() {
        return blockedNanos;
    }
}
