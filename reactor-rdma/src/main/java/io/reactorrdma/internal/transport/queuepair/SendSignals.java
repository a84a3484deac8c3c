package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.transport.ChannelContext;
import java.time.Duration;

/**
 * Chooses which of a channel's packets the device reports. Each report costs a card a write to host memory, and stands
 * for all packets before it. Those keep their buffers until then, so a stream that pauses is ended with an empty
 * packet.
 */
final class SendSignals {
    private static final Duration PAUSE = Duration.ofMillis(250);

    private final ChannelContext context;
    private final BufferPool buffers;
    private final int every;
    /** How many more are signalled one by one, so that a few lone packets start no timer. */
    private int lone;

    private int unsignalled;
    private boolean isWatching;
    private boolean anyWent;
    private boolean isDue;

    /** A stream has one packet in {@code every} signalled. */
    SendSignals(ChannelContext context, BufferPool buffers, int every) {
        this.context = context;
        this.buffers = buffers;
        this.every = every;
        lone = every;
    }

    /** Returns whether the packet that is being posted is to be signalled. One that is {@code awaited} is. */
    boolean next(boolean awaited) {
        anyWent = true;
        lone = Math.max(-1, lone - 1);
        if (awaited || isDue || lone >= 0 || unsignalled == every - 1 || !buffers.tryLeaveUnsignalled()) {
            clear();
            return true;
        }
        unsignalled++;
        if (!isWatching) {
            watch();
        }
        return false;
    }

    private void watch() {
        isWatching = true;
        anyWent = false;
        context.schedule(PAUSE, this::check);
    }

    private void check() {
        isWatching = false;
        if (anyWent) {
            watch();
        } else {
            hurry();
        }
    }

    /** Has the packets so far reported soon. */
    void hurry() {
        lone = every;
        if (unsignalled > 0 && !isDue) {
            isDue = true;
            context.scheduleProgress();
        }
    }

    /** Returns whether a packet must go, if only an empty one. */
    boolean isDue() {
        return isDue;
    }

    /** Also when the channel has closed. */
    void clear() {
        buffers.onSignalled(unsignalled);
        unsignalled = 0;
        isDue = false;
    }
}
