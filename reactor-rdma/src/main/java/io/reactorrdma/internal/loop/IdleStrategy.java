package io.reactorrdma.internal.loop;

import java.util.function.LongSupplier;

/** Decides, iteration by iteration, whether a poller spins, yields, looks for connection events or sleeps. */
final class IdleStrategy {
    /** But for the yield, the values of enum rr_wait; a positive one is milliseconds to sleep. */
    static final int CHECK_EVENTS = 0;

    static final int NO_WAIT = -1;
    static final int YIELD = -3;
    static final int SPIN = -2;

    /** Reading the clock costs as much as an iteration that finds nothing. */
    private static final int ITERATIONS_PER_CLOCK = 16;

    private static final long EVENT_CHECK_NANOS = 200_000;

    /** By now a peer on another CPU would have answered, so perhaps it needs this one. */
    private static final long YIELD_AFTER_NANOS = 5_000;

    /** While nobody takes the CPU, yields only delay what arrives, so they come in rare bursts. */
    private static final long YIELD_EVERY_NANOS = 200_000;

    /** A yield that is shorter went nowhere. */
    private static final long SWITCH_NANOS = 2_000;

    /** A yield that is longer went to a thread that never yields. */
    private static final long HOG_NANOS = 200_000;

    /** The scheduler may ignore some before it switches. */
    private static final int YIELDS_PER_BURST = 4;

    private static final int YIELDS_WHEN_SHARED = 32;

    /** How long not to spin after losing the CPU: briefly for a passing thread, and longer each time it recurs. */
    private static final long SHORTEST_PAUSE_NANOS = 2_000_000;

    private static final long LONGEST_PAUSE_NANOS = 128_000_000;

    /** A loss this soon after a pause, a few time slices, counts as recurring. */
    private static final long RECURS_WITHIN_NANOS = 16_000_000;

    final LoopLag lag = new LoopLag();

    private final TimerQueue timers;
    private final LongSupplier clock;
    private final long fullSpinNanos;
    private long spinNanos;
    private long pauseNanos;
    private long spinAgainAtNanos;
    private int iterationsToClock;
    private boolean worked;
    private boolean yieldedSinceWork;
    private long workedAtNanos;
    private long checkedAtNanos;
    private long readAtNanos;
    private long yieldAtNanos;
    private int yieldsLeft;

    IdleStrategy(TimerQueue timers, long spinNanos, LongSupplier clock) {
        this.timers = timers;
        this.clock = clock;
        this.spinNanos = spinNanos;
        fullSpinNanos = spinNanos;
        workedAtNanos = clock.getAsLong();
        checkedAtNanos = workedAtNanos;
        readAtNanos = workedAtNanos;
        yieldAtNanos = workedAtNanos;
        spinAgainAtNanos = workedAtNanos - RECURS_WITHIN_NANOS;
    }

    /** Runs the timers that are due, now and then, and returns the wait for the next iteration. */
    int next(boolean didWork) {
        worked |= didWork;
        if (--iterationsToClock > 0 && spinNanos > 0) {
            return NO_WAIT;
        }
        long now = clock.getAsLong();
        boolean slowIterations = now - readAtNanos >= EVENT_CHECK_NANOS;
        readAtNanos = now;
        lag.onClock(now);
        timers.runDue(now);
        if (worked) {
            worked = false;
            yieldedSinceWork = false;
            workedAtNanos = now;
        }
        spinNanos = now - spinAgainAtNanos >= 0 ? fullSpinNanos : 0;
        long idleNanos = now - workedAtNanos;
        if (idleNanos >= spinNanos && !didWork) {
            iterationsToClock = 0;
            if (spinNanos > 0 && !yieldedSinceWork) {
                // Slow iterations used up the spin time between two looks at the clock, and only a yield finds a peer
                // here.
                yieldedSinceWork = true;
                return YIELD;
            }
            checkedAtNanos = now;
            return sleepMillis(clock.getAsLong());
        }
        if (idleNanos > YIELD_AFTER_NANOS && now - yieldAtNanos >= 0) {
            yieldAtNanos = now + YIELD_EVERY_NANOS;
            yieldsLeft = Math.max(yieldsLeft, YIELDS_PER_BURST);
        }
        boolean yields = yieldsLeft > 0;
        iterationsToClock = slowIterations || yields ? 1 : ITERATIONS_PER_CLOCK;
        if (now - checkedAtNanos >= EVENT_CHECK_NANOS) {
            checkedAtNanos = now;
            return CHECK_EVENTS;
        }
        yieldsLeft -= yields ? 1 : 0;
        yieldedSinceWork |= yields;
        return yields ? YIELD : NO_WAIT;
    }

    /** Until the next timer, or the end of a pause that leaves some of the spin time over. */
    private int sleepMillis(long now) {
        int millis = timers.millisToNext(now);
        boolean spinsOn = spinNanos < fullSpinNanos && spinAgainAtNanos - workedAtNanos < fullSpinNanos;
        return spinsOn ? Math.min(millis, TimerQueue.millis(spinAgainAtNanos - now)) : millis;
    }

    /** Leaves the core to its other hardware thread for an instant. BlockHound takes that for blocking. */
    static void pause() {
        Thread.onSpinWait();
    }

    /** Lets another thread have the CPU, and learns from how long that takes. */
    @SuppressWarnings("ThreadPriorityCheck") // it is measured, and never relied on
    void yieldCpu() {
        long before = clock.getAsLong();
        Thread.yield();
        long away = clock.getAsLong() - before;
        if (away >= HOG_NANOS) {
            onCpuTaken();
        } else if (away > SWITCH_NANOS) {
            onCpuShared();
        }
    }

    /** A peer may be waiting for this very CPU, and then spinning is no use. */
    void onCpuShared() {
        yieldsLeft = YIELDS_WHEN_SHARED;
        iterationsToClock = 1;
    }

    /**
     * A yield went to a thread that kept the CPU. A poller that stays runnable would wait out that thread's time slice
     * for every message, while one that is woken runs ahead of it; so it sleeps for a while in place of spinning.
     */
    void onCpuTaken() {
        if (fullSpinNanos == TimerQueue.NEVER_NANOS) {
            return;
        }
        boolean recurs = readAtNanos - spinAgainAtNanos < RECURS_WITHIN_NANOS;
        pauseNanos = recurs ? Math.min(2 * pauseNanos, LONGEST_PAUSE_NANOS) : SHORTEST_PAUSE_NANOS;
        spinAgainAtNanos = clock.getAsLong() + pauseNanos;
        spinNanos = 0;
        yieldsLeft = 0;
    }
}
