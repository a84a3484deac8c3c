package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.DatagramEndpoint;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.memory.Slice;
import java.util.Optional;
import java.util.OptionalInt;

/** A {@link Completion}. */
record DefaultCompletion(
        Verb verb,
        Optional<Slice> slice,
        long length,
        OptionalInt immediate,
        boolean isRemoteWrite,
        Optional<Endpoint> endpoint,
        Optional<DatagramEndpoint.Peer> sender,
        Optional<RdmaException> error)
        implements Completion {}
