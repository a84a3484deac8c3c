package io.reactorrdma.info;

import io.reactorrdma.endpoint.Transport;
import java.time.Duration;
import java.util.Map;

/** How an {@code Rdma} was doing when it was asked. */
public interface RdmaStatus {
    /** Returns how many connections and endpoints are connected, on each transport. */
    Map<Transport, Long> connections();

    /** Returns how long the poller that is most behind has been kept from its loop. */
    Duration pollerLag();
}
