package io.reactorrdma.internal.transport;

import io.reactorrdma.internal.loop.CoalescedTask;

/**
 * A moment for which the loop leaves alone what another thread is filling. Each look takes cache lines from that
 * thread, which costs it as much as several messages do. The loop does its other work meanwhile. Event loop only.
 */
public final class Linger {
    private static final long NANOS = 4_000;
    /** For a clock that stands still. */
    private static final int MAX_ITERATIONS = 256;

    private final ChannelContext context;
    private final CoalescedTask check;
    private long untilNanos;
    private int iterationsLeft;

    public Linger(ChannelContext context) {
        this.context = context;
        check = context.loop().coalesce(this::check);
    }

    /** A round of progress follows the end. */
    public void begin() {
        untilNanos = context.nanoTime() + NANOS;
        iterationsLeft = MAX_ITERATIONS;
        check.schedule();
    }

    public void cutShort() {
        iterationsLeft = 0;
    }

    public boolean lasts() {
        return iterationsLeft > 0;
    }

    private void check() {
        if (--iterationsLeft > 0 && context.nanoTime() - untilNanos < 0) {
            check.schedule();
        } else {
            iterationsLeft = 0;
            context.scheduleProgress();
        }
    }
}
