package io.reactorrdma.info;

import io.reactorrdma.endpoint.Transport;
import java.time.Duration;
import java.util.Map;

/**
 * How an {@code Rdma} is doing now.
 *
 * @param connections how many connections and endpoints are connected, on each transport
 * @param pollerLag how long the poller that is most behind has been kept from its loop
 */
public record RdmaStatus(Map<Transport, Long> connections, Duration pollerLag) {
    public RdmaStatus {
        connections = Map.copyOf(connections);
    }
}
