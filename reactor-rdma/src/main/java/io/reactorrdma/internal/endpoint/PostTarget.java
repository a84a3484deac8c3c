package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.DatagramEndpoint;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.internal.transport.WorkRequest;
import java.util.Optional;

/** What work requests are posted to: an endpoint, a shared receive queue or a datagram endpoint. */
interface PostTarget {
    EndpointContext endpointContext();

    CompletionStream completionStream();

    /** Returns the endpoint that an entry with this source is about. */
    Optional<Endpoint> endpointOf(long source);

    /** Returns who sent the datagram that a receive has got. */
    default Optional<DatagramEndpoint.Peer> senderOf(WorkRequest receive) {
        return Optional.empty();
    }

    default boolean takesDatagrams() {
        return false;
    }
}
