package io.reactorrdma.testing;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import java.time.Duration;

/** The limits of tests, which no slow machine reaches. A test of a timeout sets that one itself. */
public final class Unhurried {
    /** How long a test waits for an event, also on an emulated CPU. */
    public static final Duration WAIT = Duration.ofSeconds(90);

    /** Past every wait, so that what ends only at a timeout of the library fails its test. */
    private static final Duration NEVER = Duration.ofHours(1);

    private Unhurried() {}

    public static RdmaClient client(Rdma rdma) {
        return RdmaClient.create(rdma)
                .heartbeatTimeout(NEVER)
                .connectTimeout(NEVER)
                .closeTimeout(NEVER)
                .revokeTimeout(NEVER);
    }

    public static RdmaServer server(Rdma rdma) {
        return server(RdmaServer.create(rdma));
    }

    public static RdmaServer server(RdmaServer server) {
        return server.heartbeatTimeout(NEVER)
                .connectTimeout(NEVER)
                .closeTimeout(NEVER)
                .revokeTimeout(NEVER);
    }
}
