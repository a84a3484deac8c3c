package io.reactorrdma.internal.poller;

/** Decides, pass by pass, whether a poller spins, yields, looks for connection events or sleeps. */
final class Idler {
    /** The values of enum rr_wait; a positive one is milliseconds to sleep. */
    static final int CHECK_EVENTS = 0;

    static final int NO_WAIT = -1;
    static final int YIELD = -2;
    static final int SPIN = -3;

    /** Reading the clock costs as much as a pass that finds nothing. */
    private static final int PASSES_PER_CLOCK = 16;

    private static final long EVENT_CHECK_NANOS = 200_000;

    /** By now a peer on another CPU would have answered, so perhaps it needs this one. */
    private static final long YIELD_AFTER_NANOS = 5_000;

    /** While nobody takes the CPU, yields only delay what arrives, so they come in rare bursts. */
    private static final long YIELD_EVERY_NANOS = 200_000;

    /** The scheduler may ignore some before it switches. */
    private static final int YIELDS_PER_BURST = 4;

    private static final int YIELDS_WHEN_SHARED = 32;

    final Lag lag = new Lag();

    private final Timers timers;
    private final long spinNanos;
    private int passesToClock;
    private boolean worked;
    private long workedAtNanos = System.nanoTime();
    private long checkedAtNanos = workedAtNanos;
    private long readAtNanos = workedAtNanos;
    private long yieldAtNanos = workedAtNanos;
    private int yieldsLeft;

    Idler(Timers timers, long spinNanos) {
        this.timers = timers;
        this.spinNanos = spinNanos;
    }

    /** Runs the timers that are due, now and then, and returns the wait for the next turn. */
    int next(boolean didWork) {
        worked |= didWork;
        if (--passesToClock > 0 && spinNanos > 0) {
            return NO_WAIT;
        }
        long now = System.nanoTime();
        boolean slowPasses = now - readAtNanos >= EVENT_CHECK_NANOS;
        readAtNanos = now;
        lag.onClock(now);
        timers.runDue(now);
        if (worked) {
            worked = false;
            workedAtNanos = now;
        }
        long idleNanos = now - workedAtNanos;
        if (idleNanos >= spinNanos && !didWork) {
            passesToClock = 0;
            checkedAtNanos = now;
            return timers.millisToNext(System.nanoTime());
        }
        if (idleNanos > YIELD_AFTER_NANOS && now - yieldAtNanos >= 0) {
            yieldAtNanos = now + YIELD_EVERY_NANOS;
            yieldsLeft = Math.max(yieldsLeft, YIELDS_PER_BURST);
        }
        boolean yields = yieldsLeft > 0;
        passesToClock = slowPasses || yields ? 1 : PASSES_PER_CLOCK;
        if (now - checkedAtNanos >= EVENT_CHECK_NANOS) {
            checkedAtNanos = now;
            return CHECK_EVENTS;
        }
        yieldsLeft -= yields ? 1 : 0;
        return yields ? YIELD : NO_WAIT;
    }

    /** A peer may be waiting for this very CPU, and then spinning is no use. */
    void onCpuShared() {
        yieldsLeft = YIELDS_WHEN_SHARED;
        passesToClock = 1;
    }
}
