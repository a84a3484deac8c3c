package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.wire.Frames;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Both windows of a connection, and the frames that size them to their use. */
final class FlowControl {
    private static final Duration PERIOD = Duration.ofSeconds(2);

    private final Link link;
    private final ControlQueue control;
    private final ReceiveWindow receiving;
    private final SendWindow sending;
    private Timers.@Nullable Timer timer;

    FlowControl(Link link, ControlQueue control, ReceiveWindow receiving, SendWindow sending) {
        this.link = link;
        this.control = control;
        this.receiving = receiving;
        this.sending = sending;
    }

    void onWanted(long body) {
        receiving.onWanted((int) body, (int) (body >>> Integer.SIZE));
        startTimer();
    }

    /** The messages that have room have been sent, and {@code backlog} bytes wait. */
    void onFlush(boolean anyWaits, long backlog) {
        int news = sending.news(anyWaits);
        if (news >= 0) {
            control.addLong(Frames.WINDOW_WANTED, Math.min(backlog, Integer.MAX_VALUE) << Integer.SIZE | news);
        }
        receiving.shrinkToShare();
        if (sending.hasSpare()) {
            startTimer();
        }
    }

    private void startTimer() {
        if (timer == null && link.isUsable()) {
            timer = link.poller().timers().onBeat(PERIOD, this::review);
        }
    }

    private void review() {
        timer = null;
        int unused = sending.returnUnused();
        if (unused > 0) {
            control.addLong(Frames.WINDOW_RETURNED, unused);
        }
        if (receiving.retryGrowth() || sending.hasSpare()) {
            startTimer();
        }
    }

    void close() {
        receiving.close();
        if (timer != null) {
            timer.cancel();
        }
    }
}
