package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A peer that wants to connect, on the poller that is to serve it. Whoever gets it must adopt it. */
public final class ConnectionRequest {
    private final Arrival arrival;
    private final PollerContext pollerContext;
    private final @Nullable FrontDoor frontDoor;

    ConnectionRequest(Arrival arrival, PollerContext pollerContext, @Nullable FrontDoor frontDoor) {
        this.arrival = arrival;
        this.pollerContext = pollerContext;
        this.frontDoor = frontDoor;
    }

    /**
     * Returns an endpoint that has its queues. If this throws, the request is turned away; if that is for want of a
     * place, with what {@code refusal} makes of the reason.
     *
     * @param seat finds the endpoint a place, and returns null or why there is none
     */
    public TransportEndpoint adopt(
            QueuePairOptions options,
            Function<TransportEndpoint, @Nullable String> seat,
            Function<String, byte[]> refusal) {
        TransportEndpoint endpoint = arrival.adopter().apply(pollerContext, options);
        try {
            String why = seat.apply(endpoint);
            if (why != null) {
                endpoint.reject(refusal.apply(why));
                throw new ConnectFailedException(why);
            }
            endpoint.open();
            return endpoint;
        } catch (RdmaException e) {
            endpoint.context().abort(e);
            throw e;
        }
    }

    public PollerContext pollerContext() {
        return pollerContext;
    }

    public byte[] privateData() {
        return arrival.privateData();
    }

    /** Returns the IP address at which it has reached a socket of ours. */
    public String localHost() {
        return arrival.localHost();
    }

    /** Returns the front door that it has come to, or to one of whose devices; or null. */
    public @Nullable FrontDoor frontDoor() {
        return frontDoor;
    }

    public boolean isAtDevice() {
        return frontDoor != null && arrival.transport() != Transport.TCP;
    }
}
