package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.wire.Frames;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Finds a peer that has fallen silent: after one beat with no sign of life it is asked for one, and has five more.
 * Beats are counted and not timed, so that a pause of our own is never held against the peer.
 *
 * <p>Only what it sends is a sign of life: a device answers reads for a process that hangs. The answer may be queued
 * behind our own one-sided work, so that is held back meanwhile, and a beat in which some of it ended is not counted.
 */
final class Heartbeats {
    private static final int BEATS_TO_ANSWER = 5;
    private static final int BEATS_TO_HOLD = 2;

    private final Link link;
    private final ControlQueue control;
    private final Duration timeout;
    private Timers.@Nullable Timer timer;
    private long doneBefore;
    private boolean heard;
    private int silentBeats;

    Heartbeats(Link link, ControlQueue control) {
        this.link = link;
        this.control = control;
        timeout = link.settings().heartbeatTimeout();
    }

    void start() {
        if (!timeout.isZero() && link.isUsable()) {
            timer = link.poller().timers().onBeat(timeout.dividedBy(BEATS_TO_ANSWER), this::onBeat);
        }
    }

    private void onBeat() {
        boolean draining = silentBeats >= BEATS_TO_HOLD && link.oneSidedDone() != doneBefore;
        silentBeats += heard || draining ? 0 : 1;
        heard = false;
        doneBefore = link.oneSidedDone();
        link.queues().hold(silentBeats >= BEATS_TO_HOLD);
        if (silentBeats > BEATS_TO_ANSWER) {
            link.abort(new RdmaTimeoutException(
                    "The peer at " + link.peer() + " has been silent for " + timeout.toMillis()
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
            link.queues().hold(false);
        }
        heard = true;
    }

    /** Any frame is as good an answer. */
    void onPing() {
        if (control.isEmpty()) {
            control.add(Frames.PONG, 0);
        }
    }

    void close() {
        if (timer != null) {
            timer.cancel();
        }
    }
}
