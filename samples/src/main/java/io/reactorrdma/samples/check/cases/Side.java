package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** What one end has for one case. All that it makes goes with its {@code Rdma}. */
record Side(Rdma rdma, boolean isServer, Address address, Data data, Relay relay) {
    static final String REGION = "region";
    static final int MAX_MESSAGE = 4 << 20;

    private static final Duration LEAST_CONNECT_TIMEOUT = Duration.ofSeconds(30);

    /** Ends a case that the transport cannot do. */
    static final class Skip extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Skip(String reason) {
            super(reason);
        }
    }

    /** Waits until the other end has come as far. */
    void meet() throws InterruptedException {
        exchange("");
    }

    String exchange(String text) throws InterruptedException {
        relay.tell(text);
        return relay.hear();
    }

    /** Both ends call this, and both skip the case unless both are able. */
    void skipUnless(boolean able, String reason) throws InterruptedException {
        boolean otherIsAble = Boolean.parseBoolean(exchange(Boolean.toString(able)));
        if (!able || !otherIsAble) {
            throw new Skip(reason);
        }
    }

    Region region(byte[] bytes) {
        Region region = rdma.allocate(bytes.length);
        region.put(0, bytes);
        return region;
    }

    RdmaServer server() {
        return RdmaServer.create(rdma)
                .connectTimeout(connectTimeout())
                .heartbeatTimeout(patience())
                .closeTimeout(patience())
                .revokeTimeout(patience());
    }

    RdmaClient client() {
        return RdmaClient.create(rdma)
                .connectTimeout(connectTimeout())
                .heartbeatTimeout(patience())
                .closeTimeout(patience())
                .revokeTimeout(patience());
    }

    /** Within the check's timeout where that is long enough, because the library's error says more. */
    private Duration connectTimeout() {
        return Collections.max(List.of(LEAST_CONNECT_TIMEOUT, relay.timeout().dividedBy(2)));
    }

    /** Beyond the check's timeout, so that a slow machine needs only that one raised. */
    private Duration patience() {
        return connectTimeout().multipliedBy(4);
    }

    /** Binds, and tells the client where. */
    void listen(RdmaServer server) {
        String bound = server.bindNow(address).address().toString();
        System.out.println("Listening on " + bound);
        relay.tell(bound);
    }

    /** Waits until the server listens, and returns where. */
    String listener() throws InterruptedException {
        String bound = relay.hear();
        System.out.println("Connecting to " + bound);
        return bound;
    }

    /** Both ends call this. */
    Connection connect() throws InterruptedException {
        return connect(UnaryOperator.identity());
    }

    Connection connect(UnaryOperator<RdmaClient> settings) throws InterruptedException {
        Connection connection;
        if (isServer) {
            Sinks.One<Connection> accepted = Sinks.one();
            listen(server().secret(data.secret()).maxMessageSize(MAX_MESSAGE).doOnConnection(accepted::tryEmitValue));
            connection = value(accepted.asMono());
        } else {
            connection = settings.apply(client().secret(data.secret())).connectNow(listener());
        }
        relay.connected(connection.transport());
        return connection;
    }

    /** Connects, and exposes memory for the other end's {@link #remote()}. */
    Connection expose(Slice memory, Access... rights) throws InterruptedException {
        Connection connection = connect();
        connection.expose(REGION, memory, rights).block();
        return connection;
    }

    RemoteRegion remote() throws InterruptedException {
        return value(connect().remoteRegion(REGION));
    }

    /** Both ends call this, and get an endpoint that has yet to connect or to accept. */
    Endpoint endpoint() throws InterruptedException {
        Mono<Endpoint> made;
        if (isServer) {
            Sinks.One<Endpoint> requested = Sinks.one();
            listen(server().handleEndpoint(endpoint -> {
                requested.tryEmitValue(endpoint);
                return endpoint.onDispose();
            }));
            made = requested.asMono();
        } else {
            made = client().endpoint(listener());
        }
        Endpoint endpoint = value(made);
        relay.connected(endpoint.transport());
        return endpoint;
    }
}
