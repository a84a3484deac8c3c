package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.loop.TimerQueue;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The frames and the timeout of a graceful close; {@link CloseState} has its states.
 *
 * <p>CLOSE asks the peer to take no new operations. Each end sends END after its last message and FINISHED after its
 * last operation, and acknowledges the other's FINISHED. Whoever has both that and the acknowledgement of its own knows
 * that nothing is missing on either side. Where a disconnect can lose a packet that has completed, that end then says
 * BYE, and disconnects only when it has heard the same.
 */
public final class CloseHandshake {
    private final ChannelContext context;
    private final MessageChannel channel;
    private final CloseState state;
    private final ControlQueue control;
    private final OutboundMessageQueue outbound;
    private final ReplyTracker replies;
    private final BooleanSupplier operationsHaveEnded;
    private final Duration timeout;
    private final boolean saysBye;
    private final VoidPromise outputEnded = new VoidPromise();
    private final VoidPromise closed = new VoidPromise();
    private @Nullable ScheduledTask timer;

    /** The time by which the peer is to have replied, from when we first ask it to close. */
    private OptionalLong deadlineNanos = OptionalLong.empty();

    private boolean owesCloseFrame;
    private boolean beganHere;

    /** What our END says: that we were still working on replies when their time was up. */
    private boolean repliesAreCut;

    CloseHandshake(
            Channel transport,
            CloseState state,
            ControlQueue control,
            OutboundMessageQueue outbound,
            ReplyTracker replies,
            BooleanSupplier operationsHaveEnded,
            Duration timeout) {
        context = transport.context();
        channel = transport.messages();
        saysBye = transport.remoteMemory().capabilities().has(Feature.BUFFERS_SENDS);
        this.state = state;
        this.control = control;
        this.outbound = outbound;
        this.replies = replies;
        this.operationsHaveEnded = operationsHaveEnded;
        this.timeout = timeout;
    }

    /**
     * Refuses the messages that are subscribed after this call, and returns what completes when END has gone. Any
     * thread.
     */
    public VoidPromise shutdownOutput() {
        context.executeInOrder(() -> state.tryMove(CloseState.Event.SHUT_OUTPUT));
        return outputEnded;
    }

    /**
     * Refuses the operations that are subscribed after this call, and returns what completes at the end. Any thread.
     */
    public VoidPromise close() {
        context.executeInOrder(() -> {
            if (timer == null && context.isUsable()) {
                beganHere |= !state.isPeerClosing();
                owesCloseFrame |= !state.isPeerClosing() && deadlineNanos.isEmpty();
                startTimer();
                state.tryMove(CloseState.Event.DRAIN);
            }
        });
        return closed;
    }

    private void startTimer() {
        if (timer == null) {
            deadlineNanos = OptionalLong.of(context.nanoTime() + TimerQueue.nanos(timeout));
            timer = context.schedule(timeout, this::onTimeout);
        }
    }

    private void onTimeout() {
        context.leave(new RdmaTimeoutException(
                "Closing the connection to " + context.peer() + " took more than " + timeout.toMillis()
                        + " ms, so it was aborted. See that each end receives"
                        + " what the other sends and that their streams end, or raise closeTimeout.",
                RdmaException.Outcome.UNKNOWN));
    }

    /** Asks the peer to close by a time that somebody else keeps. We go on taking operations. */
    void askPeerToClose(long byNanos) {
        beganHere |= !state.isPeerClosing();
        deadlineNanos = OptionalLong.of(byNanos);
        owesCloseFrame = true;
    }

    /** Takes no new operations, because the peer or a listener is closing. */
    void follow(boolean cutsReplies) {
        repliesAreCut = cutsReplies;
        state.tryMove(CloseState.Event.DRAIN);
    }

    void onFinished() {
        state.onFrame(CloseState.Event.GOT_FINISHED);
        control.add(Frames.FINISHED_ACK, 0);
    }

    /** Queues the frames whose time has come. */
    void progress() {
        // Behind the messages that wait, so that the peer can still reply to them.
        if (owesCloseFrame && outbound.isAllWritten()) {
            owesCloseFrame = false;
            control.addLong(Frames.CLOSE, closeBody());
        }
        if (state.takesMessages()) {
            return;
        }
        if (outbound.isDrained() && state.tryMove(CloseState.Event.SEND_END)) {
            control.add(Frames.END, new byte[] {(byte) (repliesAreCut ? 1 : 0)});
        }
        if (operationsHaveEnded.getAsBoolean() && state.tryMove(CloseState.Event.SEND_FINISHED)) {
            control.add(Frames.FINISHED, 0);
        }
        if (saysBye && state.isGraceful() && state.tryMove(CloseState.Event.SEND_BYE)) {
            control.add(Frames.BYE, 0);
            startTimer();
        }
    }

    /**
     * The time in it leaves some of our own for the rest of the exchange. Its lowest bit says that our END may wait for
     * the peer's.
     */
    private long closeBody() {
        long millis = Math.max(0, deadlineNanos.orElseThrow() - context.nanoTime()) / 1_000_000;
        return (millis - millis / 8) << 1 | (timer == null || replies.feedsOutput() ? 1 : 0);
    }

    /** All control frames have been published. */
    void afterPublishing() {
        if (state.takesMessages()) {
            return;
        }
        if (state.hasSentEnd()) {
            outputEnded.complete(null);
        }
        // Not before our acknowledgement has arrived: disconnecting would drop it.
        if (state.isGraceful() && (saysBye ? state.haveBothSaidBye() : !channel.hasPacketsInFlight())) {
            context.close("is closed");
        }
    }

    /** Returns whether we asked to close before we heard that the peer had. */
    boolean beganHere() {
        return beganHere;
    }

    public boolean isGraceful() {
        return state.isGraceful();
    }

    void onClosed(RdmaException cause) {
        outputEnded.complete(isGraceful() ? null : cause);
        closed.complete(isGraceful() ? null : cause);
    }
}
