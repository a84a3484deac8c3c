package io.reactorrdma.endpoint;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.memory.Slice;
import java.util.Optional;
import java.util.OptionalInt;

/** One entry of an endpoint's completion queue. */
public interface Completion {
    /** Returns the operation that was posted. */
    Verb verb();

    /** Returns the local memory that the operation was given, if any; of several slices, the first. */
    Optional<Slice> slice();

    /** Returns the bytes transferred; 0 for a failure. */
    long length();

    /** Returns the immediate that a receive got, if the peer sent one. */
    OptionalInt immediate();

    /** Returns whether a write with immediate took this receive, and so left its slice untouched. */
    boolean isRemoteWrite();

    /**
     * Returns whose entry this is. Empty for a datagram, and for a shared receive whose endpoint is gone or unknown.
     */
    Optional<Endpoint> endpoint();

    /** Returns who sent a datagram. libfabric knows that only of a peer that this endpoint has looked up. */
    Optional<DatagramEndpoint.Peer> sender();

    /** Returns why the operation failed, if it did. */
    Optional<RdmaException> error();
}
