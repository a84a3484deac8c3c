package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBufAllocator;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.rsocket.transport.ServerTransport;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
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
    public static RdmaServerTransport create(RdmaServer server, Address address) {
        return new RdmaServerTransport(
                requireNonNull(server, "server"), requireNonNull(address, "address"), Framing.DEFAULTS);
    }

    public static RdmaServerTransport create(RdmaServer server, String address) {
        return create(server, Address.parse(address));
    }

    /** See {@link RdmaClientTransport#allocator}. */
    public RdmaServerTransport allocator(ByteBufAllocator allocator) {
        return new RdmaServerTransport(server, address, new Framing(allocator, framing.maxQueuedBytes()));
    }

    /** See {@link RdmaClientTransport#maxQueuedBytes}. */
    public RdmaServerTransport maxQueuedBytes(long bytes) {
        return new RdmaServerTransport(server, address, new Framing(framing.allocator(), bytes));
    }

    @Override
    public Mono<RdmaCloseable> start(ConnectionAcceptor acceptor) {
        requireNonNull(acceptor, "acceptor");
        return Mono.defer(() -> {
            Set<FrameConnection> open = ConcurrentHashMap.newKeySet();
            return server.handle(connection -> serve(connection, acceptor, open))
                    .bind(address)
                    .map(listener -> new RdmaCloseable(listener, open));
        });
    }

    /** A setup that fails must not abort: its error frame may be on the way. */
    private Mono<Void> serve(Connection connection, ConnectionAcceptor acceptor, Set<FrameConnection> open) {
        FrameConnection frames = new FrameConnection(connection, framing);
        open.add(frames);
        frames.onClose().doFinally(signal -> open.remove(frames)).subscribe();
        acceptor.apply(frames).subscribe(null, error -> {
            LOG.debug("The setup of {} failed: {}", connection, error.toString());
            frames.dispose();
        });
        return connection.onDispose();
    }
}
