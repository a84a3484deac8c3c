package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.RdmaException;
import java.nio.ByteBuffer;

/**
 * What the two ends say before the connection is the user's. The hellos have been exchanged by then; in the rest the
 * client goes first, as iWARP requires.
 */
public interface Handshaker {
    String NO_BUDGET = "The memoryBudget has no room for another connection. Try later, or raise it or -Xmx.";

    /** What it can do with the connection. */
    interface Host {
        void send(int type, byte[] body);

        /** Charges the connection for what the peer has sent, if the budget has room. */
        boolean tryCharge(long bytes);

        /** Ends the handshake. */
        ConnectionParts open();
    }

    default void start(Host host) {}

    /** Takes a frame. Sooner or later it calls {@link Host#open}. */
    void onFrame(Host host, int type, ByteBuffer bytes, int index, int length);

    /** The channel has ended before that. Returns whether that is because the connection has moved to another. */
    boolean onClosed(RdmaException cause);
}
