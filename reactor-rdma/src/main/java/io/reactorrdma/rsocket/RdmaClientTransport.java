package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBufAllocator;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.rsocket.DuplexConnection;
import io.rsocket.transport.ClientTransport;
import reactor.core.publisher.Mono;

/**
 * Connects RSocket to an {@link RdmaServerTransport}. Each connect makes a new connection, so reconnecting, resuming
 * and load balancing work. RSocket's signals come on the poller. Immutable: each method returns a new one.
 */
@SuppressWarnings("exports") // whoever uses this requires RSocket, and nobody else should have to
public final class RdmaClientTransport implements ClientTransport {
    private final Mono<Connection> connections;
    private final Framing framing;
    private final int maxMessageSize;

    private RdmaClientTransport(Mono<Connection> connections, Framing framing, int maxMessageSize) {
        this.maxMessageSize = maxMessageSize;
        this.connections = connections;
        this.framing = framing;
    }

    @CheckReturnValue
    public static RdmaClientTransport create(RdmaClient client, Address address) {
        return new RdmaClientTransport(client.connect(address), Framing.DEFAULTS, client.maxMessageSize());
    }

    @CheckReturnValue
    public static RdmaClientTransport create(RdmaClient client, String address) {
        return create(client, Address.parse(address));
    }

    /**
     * Subscribes to {@code connections} for each connect. RSocket takes a connection's untagged messages and ends it;
     * its tags and one-sided operations stay yours.
     */
    @CheckReturnValue
    public static RdmaClientTransport create(Mono<Connection> connections) {
        return new RdmaClientTransport(requireNonNull(connections, "connections"), Framing.DEFAULTS, Integer.MAX_VALUE);
    }

    /** Sets where the buffers of frames come from. The default is the heap, with no pool. */
    @CheckReturnValue
    public RdmaClientTransport allocator(ByteBufAllocator allocator) {
        return new RdmaClientTransport(connections, new Framing(allocator, framing.maxQueuedBytes()), maxMessageSize);
    }

    /**
     * Sets how many bytes of frames may wait for a peer that has read nothing for ten seconds before it is
     * disconnected; each counts 64 more than its length. The default is 128 MiB.
     */
    @CheckReturnValue
    public RdmaClientTransport maxQueuedBytes(long bytes) {
        return new RdmaClientTransport(connections, new Framing(framing.allocator(), bytes), maxMessageSize);
    }

    @Override
    public int maxFrameLength() {
        return Framing.maxFrameLength(maxMessageSize);
    }

    @Override
    @CheckReturnValue
    public Mono<DuplexConnection> connect() {
        return connections.map(connection -> new FrameConnection(connection, framing, false));
    }
}
