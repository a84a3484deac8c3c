package io.reactorrdma.internal.transport;

import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;

/**
 * What a {@code TransportEndpoint} calls back, on its poller. An exception from any but {@link #onClosed} aborts it.
 */
public interface EndpointListener {
    /** One that dialled has its queues, and can connect. */
    default void onOpen() {}

    /** Posts the receives that wait, since the peer may send once it has this end's connect or accept. */
    default void postReceivesThen(Runnable handshake) {
        progress();
        handshake.run();
    }

    /** Operations can be posted. The private data is the acceptor's, on the side that dialled. */
    default void onConnected(byte[] privateData) {}

    /** The peer refused. Returns why, for the endpoint to end with. */
    default RdmaException onRejected(byte[] privateData) {
        return new ConnectFailedException("The listener rejected the connection.", privateData);
    }

    /** Returns whether it checks each operation before posting, so that a refusal cannot be the caller's mistake. */
    default boolean checksOperations() {
        return false;
    }

    /** Returns what it knows of a completion that failed with this status, after a space; or nothing. */
    default String explain(int status) {
        return "";
    }

    /** Returns whether a failed completion with this source fails only its operation. */
    default boolean survives(long source, RdmaException failure) {
        return false;
    }

    /** A datagram endpoint has found a peer, or has failed to. */
    default void onPeer(byte[] data) {}

    /** A receive that belongs to no operation has completed. */
    default void onReceived(WorkRequest receive) {}

    /** A work request of an operation has succeeded, and the operation is told next. */
    default void onWorkCompleted() {}

    /** The peer has changed memory that no poller was reading. */
    default void onDoorbell() {}

    /** Returns whether it has delivered all that came by a way of its own. */
    default boolean isDrained() {
        return true;
    }

    /** Posts what it can, perhaps before the endpoint has connected. */
    default void progress() {}

    /** The device has let go of all memory, and every operation has ended. */
    void onClosed(RdmaException cause);
}
