package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.poller.Task;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.wire.Frames;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * How a connection ends gracefully. CLOSE tells the peer to take no new operations. Each end sends END after its last
 * message and FINISHED after its last operation, and acknowledges the other's FINISHED. Whoever has both that and the
 * acknowledgement of its own knows that nothing is missing on either side.
 */
final class Ending {
    private final Link link;
    private final Outbox outbox;
    private final ControlQueue control;
    private final Latch outputEnded = new Latch();
    private final Latch closed = new Latch();
    private Timers.@Nullable Timer timeout;
    private volatile boolean closing;
    private boolean owesClose;
    private boolean endSent;
    private boolean finishedSent;
    private boolean peerFinished;
    private boolean acknowledged;

    Ending(Link link, Outbox outbox, ControlQueue control) {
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
        return closed.after(this::beginClose);
    }

    /** Any thread. */
    void beginClose() {
        inTurn(() -> {
            if (timeout == null && link.isUsable()) {
                timeout = link.poller().timers().after(link.settings().closeTimeout(), this::onTimeout);
                owesClose = !closing;
                refuseNewOperations();
            }
        });
    }

    /** Runs an action after the operations that were subscribed before it. */
    private void inTurn(Runnable action) {
        link.poller().submit(Task.of(action), Integer.MAX_VALUE);
    }

    private void onTimeout() {
        link.abort(new RdmaTimeoutException(
                "Closing the connection to " + link.peer() + " took more than "
                        + link.settings().closeTimeout().toMillis()
                        + " ms, so it was aborted. See that each end receives"
                        + " what the other sends and that their streams end, or raise closeTimeout.",
                RdmaException.Outcome.UNKNOWN));
    }

    void refuseNewOperations() {
        closing = true;
        outbox.shut();
    }

    /** Any thread. */
    boolean isClosing() {
        return closing;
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
        refuseNewOperations();
        control.add(Frames.FINISHED_ACK, 0);
    }

    void onAcknowledged() {
        Frames.require(finishedSent, "it acknowledged what we had not sent");
        acknowledged = true;
    }

    /** Queues the frames whose time has come. */
    void advance() {
        if (!outbox.isShut()) {
            return;
        }
        // Behind the messages that wait, so that the peer can still reply to them.
        if (owesClose && outbox.messages().isAllPosted()) {
            owesClose = false;
            control.add(Frames.CLOSE, 0);
        }
        if (!endSent && outbox.isDrained()) {
            endSent = true;
            control.add(Frames.END, 0);
        }
        if (closing && endSent && !finishedSent && isQuiet()) {
            finishedSent = true;
            control.add(Frames.FINISHED, 0);
        }
    }

    private boolean isQuiet() {
        return outbox.messages().isEmpty()
                && link.ordered().isEmpty()
                && link.control().isEmpty();
    }

    /** All control frames have gone to the transport. */
    void afterFlush() {
        if (endSent && !outputEnded.isOpen()) {
            outputEnded.open(null);
        }
        // Not before our acknowledgement has arrived: disconnecting would drop it.
        if (isGraceful() && !link.queues().hasTransfersInFlight()) {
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
        outputEnded.open(isGraceful() ? null : cause);
        closed.open(isGraceful() ? null : cause);
    }
}
