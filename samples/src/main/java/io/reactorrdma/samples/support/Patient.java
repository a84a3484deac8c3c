package io.reactorrdma.samples.support;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import java.time.Duration;

/** Clients and servers for tools, whose first connect comes in a cold JVM and perhaps on an emulated machine. */
public final class Patient {
    private static final Duration TIMEOUT = Duration.ofMinutes(1);

    private Patient() {}

    public static RdmaClient client(Rdma rdma) {
        return RdmaClient.create(rdma)
                .connectTimeout(TIMEOUT)
                .heartbeatTimeout(TIMEOUT)
                .closeTimeout(TIMEOUT)
                .revokeTimeout(TIMEOUT);
    }

    public static RdmaServer server(Rdma rdma) {
        return RdmaServer.create(rdma)
                .connectTimeout(TIMEOUT)
                .heartbeatTimeout(TIMEOUT)
                .closeTimeout(TIMEOUT)
                .revokeTimeout(TIMEOUT);
    }
}
