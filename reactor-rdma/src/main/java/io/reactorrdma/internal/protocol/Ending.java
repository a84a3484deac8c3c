package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.poller.Task;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.wire.Frames;
import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * How a connection ends gracefully. CLOSE tells the peer to take no new operations. Each end sends END after its last
 * message and FINISHED after its last operation, and acknowledges the other's FINISHED. Whoever has both that and the
 * acknowledgement of its own knows that nothing is missing on either side.
 *
 * <p>The end that follows may still be working on replies, so CLOSE says how long it may take over those. If that is
 * not enough, its END says so, and the stream does not look whole. If its own END may wait for the peer's, it says that
 * too, and the peer then finishes only the work that it has in hand.
 *
 * <p>Where a disconnect can lose a send that has completed, that end says BYE, and disconnects only when it has heard
 * the same.
 */
final class Ending {
    /** No signal tells when a subscriber's operators have finished. */
    private static final Duration LOOK_AGAIN = Duration.ofMillis(5);

    private final Link link;
    private final Outbox outbox;
    private final Inbox inbox;
    private final ControlQueue control;
    private final Repliers repliers;
    private final Latch outputEnded = new Latch();
    private final Latch closed = new Latch();
    private Timers.@Nullable Timer timeout;
    private Timers.@Nullable Timer look;
    private long timeoutAtNanos;
    private OptionalLong repliesDueAtNanos = OptionalLong.empty();
    private boolean peerWaitsForEnd;

    private boolean cut;
    private boolean peerCloses;
    private boolean windingDown;
    private boolean handlerWaits;
    private boolean closing;
    private boolean owesClose;
    private boolean endSent;
    private boolean finishedSent;
    private boolean peerFinished;
    private boolean acknowledged;
    private boolean byeSent;
    private boolean peerSaidBye;

    Ending(Link link, Outbox outbox, Inbox inbox, ControlQueue control, Repliers repliers) {
        this.repliers = repliers;
        this.inbox = inbox;
        this.link = link;
        this.outbox = outbox;
        this.control = control;
    }

    /** Any thread. */
    Mono<Void> shutdownOutput() {
        return outputEnded.after(() -> inTurn(outbox::shut));
    }

    /** Any thread. */
    Mono<Void> close() {
        return link.poller()
                .watchdog()
                .guard(closed.after(this::beginClose), link.settings().closeTimeout(), link.poller()::equals);
    }

    /** Any thread. */
    void beginClose() {
        inTurn(() -> {
            if (timeout == null && link.isUsable()) {
                startTimeout();
                owesClose |= !peerCloses && !windingDown;
                refuseNewOperations();
            }
        });
    }

    /**
     * Has the peer close, while our handler runs on: cutting it short would make a part of its output look like all of
     * it. The listener has the timeout. Any thread.
     */
    void windDown(Duration limit) {
        inTurn(() -> {
            if (timeout == null) {
                timeoutAtNanos = System.nanoTime() + Timers.nanos(limit);
            }
            owesClose |= !peerCloses && !closing;
            windingDown = true;
            link.wake();
        });
    }

    /** Our handler has nothing left to do but wait for the end. Any thread. */
    void onHandlerWaiting() {
        inTurn(() -> {
            handlerWaits = true;
            link.wake();
        });
    }

    /** Runs an action after the operations that were subscribed before it. */
    private void inTurn(Runnable action) {
        link.poller().submit(Task.of(action), Integer.MAX_VALUE);
    }

    private void startTimeout() {
        if (timeout == null) {
            timeoutAtNanos = System.nanoTime() + Timers.nanos(link.settings().closeTimeout());
            timeout = link.poller().timers().after(link.settings().closeTimeout(), this::onTimeout);
        }
    }

    private void onTimeout() {
        link.abort(new RdmaTimeoutException(
                "Closing the connection to " + link.peer() + " took more than "
                        + link.settings().closeTimeout().toMillis()
                        + " ms, so it was aborted. See that each end receives"
                        + " what the other sends and that their streams end, or raise closeTimeout.",
                RdmaException.Outcome.UNKNOWN));
    }

    private void refuseNewOperations() {
        closing = true;
        outbox.shut();
    }

    /** The peer is closing, and gives us so long to reply. */
    void onClose(long body) {
        long millis = body >>> 1;
        peerCloses = true;
        peerWaitsForEnd = (body & 1) != 0;
        repliesDueAtNanos = OptionalLong.of(System.nanoTime() + Timers.nanos(Duration.ofMillis(millis)));
    }

    /** The time in it leaves some of our own for the rest of the exchange. */
    private long closeBody() {
        long left = Math.max(0, timeoutAtNanos - System.nanoTime()) / 1_000_000;
        return (left - left / 8) << 1 | (timeout == null || repliers.feedOutput() ? 1 : 0);
    }

    private boolean mayReply() {
        return repliers.mayReply(peerWaitsForEnd);
    }

    private boolean repliesAreDue() {
        return repliesDueAtNanos.isPresent() && System.nanoTime() - repliesDueAtNanos.getAsLong() >= 0;
    }

    private void lookAgain() {
        if (look == null) {
            look = link.poller().timers().after(LOOK_AGAIN, () -> {
                look = null;
                link.wake();
            });
        }
    }

    /**
     * The peer's close comes after its messages, so a subscriber that is working through those may still reply; and
     * what is chained to an expose may still start.
     */
    private boolean isCatchingUp() {
        boolean busy =
                !outbox.messages().isEmpty() || !link.backlogs().ordered().isEmpty();
        return !link.backlogs().control().isEmpty() || inbox.isBeingConsumed(busy);
    }

    /** In turn, because a reply may be on its way through the poller's queue; and so may a tagged receive. */
    private void followClose(long progress) {
        if (isCatchingUp() || inbox.tags().progress() != progress || (mayReply() && !repliesAreDue())) {
            link.wake();
        } else if (!closing) {
            cut = mayReply();
            if (repliers.feedOutput() && !inbox.isWhole() && !windingDown) {
                // Our END waits for the peer's, which must not wait for ours.
                timeoutAtNanos = repliesDueAtNanos.orElse(timeoutAtNanos);
                owesClose = true;
            }
            refuseNewOperations();
        }
    }

    void checkOpen() {
        link.checkAlive();
        if (closing) {
            throw new ConnectionClosedException(
                    "The connection to " + link.peer() + " is closing, and takes no new operations.",
                    RdmaException.Outcome.NOT_PERFORMED,
                    null);
        }
    }

    void onFinished() {
        Frames.require(!peerFinished, "it finished twice");
        peerFinished = true;
        peerCloses = true;
        control.add(Frames.FINISHED_ACK, 0);
    }

    void onAcknowledged() {
        Frames.require(finishedSent, "it acknowledged what we had not sent");
        acknowledged = true;
    }

    void onBye() {
        peerSaidBye = true;
    }

    /** Queues the frames whose time has come. */
    void advance() {
        if (!closing && (windingDown ? handlerWaits : peerCloses)) {
            if (mayReply() && !repliesAreDue()) {
                lookAgain();
            } else if (!isCatchingUp()) {
                long progress = inbox.tags().progress();
                inTurn(() -> followClose(progress));
            } else if (link.backlogs().control().isEmpty() && inbox.isBeingConsumed(false)) {
                link.wake(); // nothing else need happen when the last message has been emitted
            }
        }
        // Behind the messages that wait, so that the peer can still reply to them.
        if (owesClose && outbox.messages().isAllPosted()) {
            owesClose = false;
            control.addLong(Frames.CLOSE, closeBody());
        }
        if (!endSent && outbox.isShut() && outbox.isDrained()) {
            endSent = true;
            control.add(Frames.END, new byte[] {(byte) (cut ? 1 : 0)});
        }
        if (closing && endSent && !finishedSent && isQuiet()) {
            finishedSent = true;
            control.add(Frames.FINISHED, 0);
        }
        if (isGraceful() && !byeSent && Abilities.has(link.queues().abilities(), Abilities.BUFFERS_SENDS)) {
            byeSent = true;
            control.add(Frames.BYE, 0);
            startTimeout();
        }
    }

    private boolean isQuiet() {
        return outbox.messages().isEmpty()
                && link.backlogs().ordered().isEmpty()
                && link.backlogs().control().isEmpty();
    }

    /** All control frames have gone to the transport. */
    void afterFlush() {
        if (endSent && !outputEnded.isOpen()) {
            outputEnded.open(null);
        }
        // Not before our acknowledgement has arrived: disconnecting would drop it.
        if (isGraceful() && (byeSent ? peerSaidBye : !link.queues().hasTransfersInFlight())) {
            link.close("is closed");
        }
    }

    boolean isGraceful() {
        return peerFinished && acknowledged;
    }

    void onClosed(RdmaException cause) {
        if (timeout != null) {
            timeout.cancel();
        }
        if (look != null) {
            look.cancel();
        }
        outputEnded.open(isGraceful() ? null : cause);
        closed.open(isGraceful() ? null : cause);
    }
}
