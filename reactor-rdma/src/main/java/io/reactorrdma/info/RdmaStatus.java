package io.reactorrdma.info;

import io.reactorrdma.endpoint.Transport;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** How an {@code Rdma} was doing when it was asked. */
public interface RdmaStatus {
    /** Returns how many connections and endpoints are connected, on each transport. */
    Map<Transport, Long> connections();

    /** Returns how long the poller that is most behind has been kept from its loop. */
    Duration pollerLag();

    /** Names each device and listener that is out of service until a device comes back; mostly there are none. */
    List<String> outages();
}
