package io.reactorrdma.spring;

import io.reactorrdma.Rdma;
import io.reactorrdma.info.RdmaStatus;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;

/** The health of an {@link Rdma}, in terms that either version of Boot can take. */
record Checkup(String status, Map<String, Object> details) {
    static Checkup of(Rdma rdma, Duration maxLag) {
        if (rdma.isDisposed()) {
            return new Checkup("DOWN", Map.of("reason", "The Rdma is disposed."));
        }
        RdmaStatus now = rdma.status();
        Map<String, Long> connections = new TreeMap<>();
        now.connections().forEach((transport, count) -> connections.put(transport.toString(), count));
        Map<String, Object> details = new LinkedHashMap<>();
        details.put("connections", connections);
        details.put("pollerLagMillis", now.pollerLag().toMillis());
        if (!now.outages().isEmpty()) {
            details.put("reason", "A device was removed or reset, and is not back yet.");
            details.put("outages", now.outages());
            return new Checkup("DOWN", details);
        }
        if (now.pollerLag().compareTo(maxLag) <= 0) {
            return new Checkup("UP", details);
        }
        details.put("reason", "A poller is blocked. A thread dump shows by what; move that off it with publishOn.");
        return new Checkup("DOWN", details);
    }
}
