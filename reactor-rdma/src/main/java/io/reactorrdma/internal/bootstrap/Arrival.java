package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import java.util.function.BiFunction;

/**
 * A peer at a transport's listener. Whoever gets it must adopt it or drop it.
 *
 * @param localHost the IP address at which it has reached a socket of ours; else empty
 * @param adopter takes it over on a poller; if that throws, it has been dropped
 */
@SuppressWarnings("ArrayRecordComponent") // never compared
record Arrival(
        Transport transport,
        Address peer,
        String localHost,
        byte[] privateData,
        BiFunction<PollerContext, QueuePairOptions, TransportEndpoint> adopter,
        Runnable drop) {}
