package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.rma.RmaPoster;
import io.reactorrdma.internal.transport.ChannelContext;
import java.time.Duration;

/**
 * Finds a peer that has fallen silent: after one beat with no sign of life it is asked for one, and has five more.
 * Beats are counted and not timed, so that a pause of our own is never held against the peer.
 *
 * <p>Only what it sends is a sign of life: a device answers reads for a process that hangs. The answer may be queued
 * behind our own one-sided work, so that is held back meanwhile, and a beat in which some of it ended is not counted.
 */
final class HeartbeatMonitor {
    private static final int BEATS_TO_ANSWER = 5;
    private static final int BEATS_TO_HOLD = 2;

    private final ChannelContext context;
    private final ControlQueue control;
    private final RmaPoster poster;
    private final Duration timeout;
    private long completionsBefore;
    private boolean heard;
    private int silentBeats;

    HeartbeatMonitor(ChannelContext context, ControlQueue control, RmaPoster poster, Duration timeout) {
        this.context = context;
        this.control = control;
        this.poster = poster;
        this.timeout = timeout;
    }

    void start() {
        if (!timeout.isZero()) {
            context.scheduleOnBeat(timeout.dividedBy(BEATS_TO_ANSWER), this::onBeat);
        }
    }

    private void onBeat() {
        boolean draining = silentBeats >= BEATS_TO_HOLD && poster.nativeCompletions() != completionsBefore;
        silentBeats += heard || draining ? 0 : 1;
        heard = false;
        completionsBefore = poster.nativeCompletions();
        poster.hold(silentBeats >= BEATS_TO_HOLD);
        if (silentBeats > BEATS_TO_ANSWER) {
            context.leave(new RdmaTimeoutException(
                    "The peer at " + context.peer() + " has been silent for " + timeout.toMillis()
                            + " ms, so it was disconnected. If it was only paused, raise heartbeatTimeout.",
                    RdmaException.Outcome.UNKNOWN));
            return;
        }
        start();
        if (silentBeats == 1) {
            control.add(Frames.PING, 0);
        }
    }

    void onHeard() {
        if (silentBeats > 0) {
            silentBeats = 0;
            poster.hold(false);
        }
        heard = true;
    }

    /** Any frame is as good an answer. */
    void onPing() {
        if (control.isEmpty()) {
            control.add(Frames.PONG, 0);
        }
    }
}
