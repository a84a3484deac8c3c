package io.reactorrdma.internal.loop;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.Comparator;
import java.util.TreeSet;
import java.util.function.LongSupplier;

/** The timers of one event loop, for its thread only. */
public final class TimerQueue {
    /** Far enough to mean never, near enough that deadlines do not overflow. */
    private static final Duration LONGEST = Duration.ofDays(36_500);

    static final long NEVER_NANOS = LONGEST.toNanos();

    private final LongSupplier clock;
    private final long origin;
    private final TreeSet<Timer> pending = new TreeSet<>(
            Comparator.<Timer>comparingLong(timer -> timer.deadline).thenComparingLong(timer -> timer.number));
    private long started;

    private final class Timer implements ScheduledTask {
        private final long deadline;
        private final long number = started++;
        private final Runnable action;

        private Timer(long deadline, Runnable action) {
            this.deadline = deadline;
            this.action = action;
        }

        @Override
        public void cancel() {
            pending.remove(this);
        }
    }

    TimerQueue(LongSupplier clock) {
        this.clock = clock;
        origin = clock.getAsLong();
    }

    /** Returns a duration in nanoseconds, cut to what a deadline can hold. */
    public static long nanos(Duration duration) {
        return (duration.compareTo(LONGEST) > 0 ? LONGEST : duration).toNanos();
    }

    ScheduledTask after(Duration delay, Runnable action) {
        return at(clock.getAsLong() - origin + nanos(delay), action);
    }

    ScheduledTask onBeat(Duration period, Runnable action) {
        long nanos = Math.max(1, nanos(period));
        return at(((clock.getAsLong() - origin + nanos / 2) / nanos + 1) * nanos, action);
    }

    private Timer at(long deadline, Runnable action) {
        Timer timer = new Timer(deadline, action);
        pending.add(timer);
        return timer;
    }

    /** If one throws, the others stay due. */
    void runDue(long nowNanos) {
        while (!pending.isEmpty() && pending.first().deadline <= nowNanos - origin) {
            requireNonNull(pending.pollFirst()).action.run();
        }
    }

    /** Returns the milliseconds until the next timer, rounded up. */
    int millisToNext(long nowNanos) {
        if (pending.isEmpty()) {
            return Integer.MAX_VALUE;
        }
        return millis(pending.first().deadline - (nowNanos - origin));
    }

    /** Returns a time to sleep, rounded up. */
    static int millis(long nanos) {
        return (int) Math.min(Integer.MAX_VALUE, (Math.max(0, nanos) + 999_999) / 1_000_000);
    }

    void clear() {
        pending.clear();
    }
}
