package io.reactorrdma.internal.protocol.flow;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.ChannelContext;
import java.util.List;

/**
 * How far each end has come in closing: two states, and the table of what moves them. docs/architecture.md draws it.
 * Event loop only, unless a method says otherwise.
 */
public final class CloseState {
    enum Local {
        OPEN,
        /** No new messages are taken. One-sided operations go on. */
        OUTPUT_SHUT,
        /** As before, and END has been queued behind the last message. */
        OUTPUT_ENDED,
        /** No new operations are taken, and messages have yet to go. */
        DRAINING,
        END_SENT,
        FINISHED_SENT,
        /** The peer holds all that we sent. */
        ACKED,
        BYE_SENT
    }

    enum Remote {
        OPEN,
        /** It has asked us to close, and may still send messages. */
        CLOSING,
        /** It sends no more messages, and has not asked us to close. */
        ENDED,
        CLOSING_ENDED,
        /** We hold all that it sent. */
        FINISHED,
        SAID_BYE
    }

    /** What we do, and the frames that we get. */
    public enum Event {
        SHUT_OUTPUT,
        DRAIN,
        SEND_END,
        SEND_FINISHED,
        GOT_FINISHED_ACK,
        SEND_BYE,
        GOT_CLOSE,
        GOT_END,
        GOT_FINISHED,
        GOT_BYE
    }

    private record Move(Enum<?> from, Event event, Enum<?> to) {}

    /** What is not here does not happen; and if it is the peer's doing, it breaks the protocol. */
    private static final List<Move> TABLE = List.of(
            new Move(Local.OPEN, Event.SHUT_OUTPUT, Local.OUTPUT_SHUT),
            new Move(Local.OPEN, Event.DRAIN, Local.DRAINING),
            new Move(Local.OUTPUT_SHUT, Event.SEND_END, Local.OUTPUT_ENDED),
            new Move(Local.OUTPUT_SHUT, Event.DRAIN, Local.DRAINING),
            new Move(Local.OUTPUT_ENDED, Event.DRAIN, Local.END_SENT),
            new Move(Local.DRAINING, Event.SEND_END, Local.END_SENT),
            new Move(Local.END_SENT, Event.SEND_FINISHED, Local.FINISHED_SENT),
            new Move(Local.FINISHED_SENT, Event.GOT_FINISHED_ACK, Local.ACKED),
            new Move(Local.ACKED, Event.SEND_BYE, Local.BYE_SENT),
            new Move(Remote.OPEN, Event.GOT_CLOSE, Remote.CLOSING),
            new Move(Remote.OPEN, Event.GOT_END, Remote.ENDED),
            new Move(Remote.CLOSING, Event.GOT_CLOSE, Remote.CLOSING),
            new Move(Remote.CLOSING, Event.GOT_END, Remote.CLOSING_ENDED),
            new Move(Remote.ENDED, Event.GOT_CLOSE, Remote.CLOSING_ENDED),
            new Move(Remote.ENDED, Event.GOT_FINISHED, Remote.FINISHED),
            new Move(Remote.CLOSING_ENDED, Event.GOT_CLOSE, Remote.CLOSING_ENDED),
            new Move(Remote.CLOSING_ENDED, Event.GOT_FINISHED, Remote.FINISHED),
            new Move(Remote.FINISHED, Event.GOT_BYE, Remote.SAID_BYE));

    private final ChannelContext context;
    private volatile Local local = Local.OPEN;
    private Remote remote = Remote.OPEN;

    public CloseState(ChannelContext context) {
        this.context = context;
    }

    /** Moves as the table says, and returns whether it has a move for this event now. */
    public boolean tryMove(Event event) {
        for (int i = 0; i < TABLE.size(); i++) {
            Move move = TABLE.get(i);
            if (move.event == event && move.from == local) {
                local = (Local) move.to;
                return true;
            }
            if (move.event == event && move.from == remote) {
                remote = (Remote) move.to;
                return true;
            }
        }
        return false;
    }

    /** Moves for a frame of the peer's, or throws. */
    public void onFrame(Event event) {
        require(tryMove(event), "it sent " + event.name().replace("GOT_", "") + " out of turn");
    }

    /** Any thread. */
    public boolean takesMessages() {
        return local == Local.OPEN;
    }

    public boolean takesOperations() {
        return local.compareTo(Local.DRAINING) < 0;
    }

    /** Any thread. */
    public void checkTakesMessages() {
        context.checkAlive();
        if (!takesMessages()) {
            throw refusal(" takes no more messages: one end has closed it, or we have shut our output.");
        }
    }

    public void checkTakesOperations() {
        context.checkAlive();
        if (!takesOperations()) {
            throw refusal(" is closing, and takes no new operations.");
        }
    }

    private ConnectionClosedException refusal(String why) {
        return new ConnectionClosedException(
                "The connection to " + context.peer() + why, RdmaException.Outcome.NOT_PERFORMED, null);
    }

    public boolean hasSentEnd() {
        return local == Local.OUTPUT_ENDED || local.compareTo(Local.END_SENT) >= 0;
    }

    public boolean isPeerClosing() {
        return remote != Remote.OPEN && remote != Remote.ENDED;
    }

    /** Returns whether the peer has ended its stream of messages. */
    public boolean hasPeerEnded() {
        return remote != Remote.OPEN && remote != Remote.CLOSING;
    }

    /** Returns whether all the peer's operations have ended. */
    public boolean hasPeerFinished() {
        return remote.compareTo(Remote.FINISHED) >= 0;
    }

    /** Returns whether nothing is missing on either side. */
    public boolean isGraceful() {
        return local.compareTo(Local.ACKED) >= 0 && hasPeerFinished();
    }

    public boolean haveBothSaidBye() {
        return local == Local.BYE_SENT && remote == Remote.SAID_BYE;
    }
}
