package io.reactorrdma.internal.transport.queuepair;

import static io.reactorrdma.internal.transport.Violations.require;

import java.util.function.IntConsumer;

/**
 * Our leave to send long packets to a peer whose receives are shared: see {@link Turns}. It is kept until the peer
 * wants it back, so it costs a round trip only when many connections compete.
 */
final class SendTurn {
    private enum State {
        /** The peer's receives are this connection's own. */
        NEEDLESS,
        NONE,
        ASKED,
        HELD,
        RECALLED
    }

    /** Takes flags for the next packet's header. */
    private final IntConsumer flags;

    private State state;
    private boolean isUsed;

    SendTurn(boolean isNeeded, IntConsumer flags) {
        this.flags = flags;
        state = isNeeded ? State.NONE : State.NEEDLESS;
    }

    boolean isHeld() {
        return state == State.HELD || state == State.RECALLED;
    }

    /** Asks for one if it is lacking, and returns whether a long packet has to wait for it. */
    boolean ask() {
        if (state == State.NONE) {
            state = State.ASKED;
            flags.accept(PacketHeader.ASKS_FOR_TURN);
        }
        return state == State.ASKED;
    }

    void onFlags(int received) {
        if ((received & PacketHeader.GIVES_TURN) != 0) {
            require(state == State.ASKED, "it gave a turn that we had not asked for");
            state = State.HELD;
            isUsed = false;
        }
        if ((received & PacketHeader.RECALLS_TURN) != 0 && state == State.HELD) {
            state = State.RECALLED;
        }
    }

    void onPacketSent() {
        isUsed = true;
    }

    /** At the end of a round of progress: gives a recalled turn back, once there has been a chance to use it. */
    void endIfRecalled(boolean couldSend) {
        if (state == State.RECALLED && (isUsed || couldSend)) {
            state = State.NONE;
            flags.accept(PacketHeader.ENDS_TURN);
        }
    }
}
