package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.loop.TimerQueue;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.message.MessageAssembler;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.MemoryExposer;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides when an end that has not called {@code close()} stops taking operations: after the peer's CLOSE, or under a
 * listener that winds down. It may still be working on replies, so CLOSE says how long it may take over those. If that
 * is not enough, its END says so, and the stream does not look whole.
 */
public final class CloseFollower {
    /** No signal tells when a subscriber's operators have finished. */
    private static final Duration LOOK_AGAIN = Duration.ofMillis(5);

    /** @param waitsForEnd whether the peer's END may wait for ours, so that we finish only the work in hand */
    private record PeersClose(long repliesDueNanos, boolean waitsForEnd) {}

    private final ChannelContext context;
    private final CloseState state;
    private final CloseHandshake handshake;
    private final ReplyTracker replies;
    private final MessageAssembler assembler;
    private final MemoryExposer exposer;
    private final BooleanSupplier isSending;
    private @Nullable PeersClose peersClose;
    private @Nullable ScheduledTask look;
    private boolean windingDown;
    private boolean handlerWaits;

    CloseFollower(
            ChannelContext context,
            CloseState state,
            CloseHandshake handshake,
            ReplyTracker replies,
            MessageAssembler assembler,
            MemoryExposer exposer,
            BooleanSupplier isSending) {
        this.context = context;
        this.state = state;
        this.handshake = handshake;
        this.replies = replies;
        this.assembler = assembler;
        this.exposer = exposer;
        this.isSending = isSending;
    }

    /**
     * Has the peer close, while our handler runs on: cutting it short would make a part of its output look like all of
     * it. The listener has the timeout. Any thread.
     */
    public void windDown(Duration limit) {
        context.executeInOrder(() -> {
            if (!state.isPeerClosing() && state.takesOperations()) {
                handshake.askPeerToClose(context.nanoTime() + TimerQueue.nanos(limit));
            }
            windingDown = true;
            replies.onWindingDown();
        });
    }

    /** Our handler has subscribed to the end of the connection. Any thread. */
    public void onHandlerWaiting() {
        context.executeInOrder(() -> handlerWaits = true);
    }

    /** Takes the body of a CLOSE frame. */
    void onClose(long body) {
        state.onFrame(CloseState.Event.GOT_CLOSE);
        peersClose =
                new PeersClose(context.nanoTime() + TimerQueue.nanos(Duration.ofMillis(body >>> 1)), (body & 1) != 0);
    }

    void progress() {
        if (!(windingDown ? handlerWaits : state.isPeerClosing()) || !state.takesOperations()) {
            return;
        }
        if (awaitsReplies()) {
            look = look != null ? look : context.schedule(LOOK_AGAIN, () -> look = null);
        } else if (!isCatchingUp()) {
            // In order, because a reply may be on its way through the loop's queue; and so may a tagged receive.
            long activity = assembler.tags().activity();
            context.executeInOrder(() -> followUnlessChanged(activity));
        }
    }

    private void followUnlessChanged(long activity) {
        if (!state.takesOperations() || isCatchingUp() || assembler.tags().activity() != activity || awaitsReplies()) {
            return;
        }
        if (replies.feedsOutput() && !state.hasPeerEnded() && !windingDown) {
            // Our END waits for the peer's, which must not wait for ours.
            handshake.askPeerToClose(requireNonNull(peersClose).repliesDueNanos);
        }
        handshake.follow(mayReply());
    }

    private boolean mayReply() {
        return replies.mayReply(peersClose != null && peersClose.waitsForEnd);
    }

    private boolean awaitsReplies() {
        return mayReply() && (peersClose == null || context.nanoTime() - peersClose.repliesDueNanos < 0);
    }

    /**
     * The peer's close comes after its messages, so a subscriber that is working through those may still reply; and
     * what is chained to an expose may still start.
     */
    private boolean isCatchingUp() {
        return !exposer.isIdle() || assembler.isBeingConsumed(isSending.getAsBoolean());
    }
}
