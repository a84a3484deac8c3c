package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBufAllocator;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.rsocket.transport.ServerTransport;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Serves RSocket on an address. Responders run on the poller. Immutable: each method returns a new transport. */
@SuppressWarnings("exports") // whoever uses this requires RSocket, and nobody else should have to
public final class RdmaServerTransport implements ServerTransport<RdmaCloseable> {
    private static final Logger LOG = Loggers.getLogger(RdmaServerTransport.class);

    private final RdmaServer server;
    private final Address address;
    private final Framing framing;

    private RdmaServerTransport(RdmaServer server, Address address, Framing framing) {
        this.server = server;
        this.address = address;
        this.framing = framing;
    }

    /** Takes the server's settings and hooks, and replaces its handler. */
    @CheckReturnValue
    public static RdmaServerTransport create(RdmaServer server, Address address) {
        return new RdmaServerTransport(
                requireNonNull(server, "server"), requireNonNull(address, "address"), Framing.DEFAULTS);
    }

    @CheckReturnValue
    public static RdmaServerTransport create(RdmaServer server, String address) {
        return create(server, Address.parse(address));
    }

    /** See {@link RdmaClientTransport#allocator}. */
    @CheckReturnValue
    public RdmaServerTransport allocator(ByteBufAllocator allocator) {
        return new RdmaServerTransport(server, address, new Framing(allocator, framing.maxQueuedBytes()));
    }

    /** See {@link RdmaClientTransport#maxQueuedBytes}. */
    @CheckReturnValue
    public RdmaServerTransport maxQueuedBytes(long bytes) {
        return new RdmaServerTransport(server, address, new Framing(framing.allocator(), bytes));
    }

    @Override
    public int maxFrameLength() {
        return Framing.maxFrameLength(server.maxMessageSize());
    }

    @Override
    @CheckReturnValue
    public Mono<RdmaCloseable> start(ConnectionAcceptor acceptor) {
        requireNonNull(acceptor, "acceptor");
        return Mono.defer(() -> {
            ServedConnections open = new ServedConnections();
            return server.admit(open::admit)
                    .handle(connection -> serve(connection, acceptor, open))
                    .bind(address)
                    .map(listener -> new RdmaCloseable(listener, open));
        });
    }

    /** A setup that fails must not abort: its error frame may be on the way. */
    private Mono<Void> serve(Connection connection, ConnectionAcceptor acceptor, ServedConnections open) {
        FrameConnection frames = new FrameConnection(connection, framing, true);
        open.add(frames);

        acceptor.apply(frames).subscribe(null, error -> {
            LOG.debug("The setup of {} failed: {}", connection, error.toString());
            frames.dispose();
        });
        return connection.onDispose();
    }
}
