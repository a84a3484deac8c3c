package io.reactorrdma.internal.protocol.flow;

import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The receive and send windows of a connection, and the frames that size them to their use. */
public final class FlowControl {
    private static final Duration PERIOD = Duration.ofSeconds(2);

    private final EventExecutor executor;
    private final ControlQueue control;
    private final ReceiveWindow receiving;
    private final SendWindow sending;
    private @Nullable ScheduledTask timer;

    public FlowControl(EventExecutor executor, ControlQueue control, ReceiveWindow receiving, SendWindow sending) {
        this.executor = executor;
        this.control = control;
        this.receiving = receiving;
        this.sending = sending;
    }

    public void onWanted(long body) {
        receiving.onWanted((int) body, (int) (body >>> Integer.SIZE));
        startTimer();
    }

    /** The messages that have room have been sent, and {@code waitingBytes} bytes wait. */
    public void progress(boolean anyWaits, long waitingBytes) {
        int news = sending.news(anyWaits);
        if (news >= 0) {
            control.addLong(Frames.WINDOW_WANTED, Math.min(waitingBytes, Integer.MAX_VALUE) << Integer.SIZE | news);
        }
        receiving.shrinkToShare();
        if (sending.hasSpare()) {
            startTimer();
        }
    }

    private void startTimer() {
        if (timer == null) {
            timer = executor.scheduleOnBeat(PERIOD, this::review);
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
}
