package io.reactorrdma.internal.link;

import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;

/** What a link calls back, on its poller. An exception from any but {@link #onClosed} aborts the link. */
public interface LinkHandler {
    /** A link that dialled has its queues, and can connect. */
    default void onOpen() {}

    /** Operations can be posted. The private data is the acceptor's, on the side that dialled. */
    default void onConnected(byte[] privateData) {}

    /** The listener refused. Returns why, for the link to end with. */
    default RdmaException onRejected(byte[] privateData) {
        return new ConnectFailedException("The listener rejected the connection.", privateData);
    }

    /** Returns whether it checks each operation before posting, so that a refusal cannot be the caller's mistake. */
    default boolean checksOperations() {
        return false;
    }

    /** Returns whether a failed completion with this source fails only its operation, and not the link. */
    default boolean survives(long source, RdmaException failure) {
        return false;
    }

    /** A datagram endpoint has found a peer, or has failed to. */
    default void onPeer(byte[] data) {}

    /** A receive that belongs to no operation has completed. */
    default void onReceived(Piece piece) {}

    /** The backlogs have been drained, and the poller is about to post. */
    default void onFlush() {}

    /** The device has let go of all memory, and every operation has ended. */
    void onClosed(RdmaException cause);
}
