package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.DatagramEndpoint;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Piece;
import java.util.Optional;

/** What work requests are posted to: an endpoint, a shared receive queue or a datagram endpoint. */
interface Poster {
    Link link();

    CompletionStream completionStream();

    /** Returns the endpoint that an entry with this source is about. */
    Optional<Endpoint> endpointOf(long source);

    /** Returns who sent the datagram that a piece has received. */
    default Optional<DatagramEndpoint.Peer> senderOf(Piece piece) {
        return Optional.empty();
    }

    default boolean takesDatagrams() {
        return false;
    }
}
