package io.reactorrdma.testing;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import javax.net.ssl.SSLContext;

/** The limits of tests, which no slow machine reaches. A test of a timeout sets that one itself. */
public final class Unhurried {
    /** How long a test waits for an event, also on an emulated CPU. */
    public static final Duration WAIT = Duration.ofSeconds(90);

    /** Past every wait, so that what ends only at a timeout of the library fails its test. */
    private static final Duration NEVER = Duration.ofHours(1);

    /** Null unless every connection of this run is to have TLS. */
    private static final SSLContext TLS = Optional.ofNullable(System.getProperty(Certificates.PROPERTY))
            .map(folder -> new Certificates(Path.of(folder)).context("server", "server"))
            .orElse(null);

    private Unhurried() {}

    public static RdmaClient client(Rdma rdma) {
        RdmaClient plain = RdmaClient.create(rdma);
        return (TLS == null ? plain : plain.secure(TLS).serverName("server"))
                .heartbeatTimeout(NEVER)
                .connectTimeout(NEVER)
                .closeTimeout(NEVER)
                .revokeTimeout(NEVER);
    }

    public static RdmaServer server(Rdma rdma) {
        return server(RdmaServer.create(rdma));
    }

    public static RdmaServer server(RdmaServer server) {
        return (TLS == null ? server : server.secure(TLS))
                .heartbeatTimeout(NEVER)
                .connectTimeout(NEVER)
                .closeTimeout(NEVER)
                .revokeTimeout(NEVER);
    }
}
