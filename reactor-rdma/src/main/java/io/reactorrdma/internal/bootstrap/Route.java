package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;

/** An address on one transport, made ready to dial or to listen on. */
interface Route {
    Address address();

    Transport transport();

    Route onPort(int port);

    /** Returns an endpoint that is yet to dial. On its poller. */
    TransportEndpoint endpoint(PollerContext pollerContext, QueuePairOptions options);

    /** Tries to listen; {@link Acceptor#failure} tells. On the context's poller. */
    Acceptor listen(Acceptor.Context context);
}
