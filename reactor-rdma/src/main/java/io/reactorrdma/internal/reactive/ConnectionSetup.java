package io.reactorrdma.internal.reactive;

import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.transport.TransportEndpoint;

/** What the connections of one client or server are made with. */
public record ConnectionSetup(PollerGroup pollers, Settings settings, Recorder recorder) {
    /** Takes an endpoint that is open and yet to connect. */
    ConnectionFactory factoryOf(TransportEndpoint endpoint) {
        return new ConnectionFactory(
                endpoint.openChannel(),
                settings,
                pollers.memoryManager(),
                pollers.watchdog(),
                pollers.handshakers(),
                recorder);
    }
}
