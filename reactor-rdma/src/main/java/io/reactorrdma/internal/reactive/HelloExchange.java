package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.protocol.ClientHandshaker;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.Handshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Gets an endpoint to an address and makes it a connection, with the hellos as private data. */
abstract class HelloExchange extends ConnectOperation<Connection> {
    final ConnectionSetup setup;
    final PollerContext pollerContext;
    final Map<String, String> metadata;

    /** The address that the user gave. */
    final Address server;

    private @Nullable ConnectionFactory factory;

    HelloExchange(
            ConnectionSetup setup,
            PollerContext pollerContext,
            Address server,
            Address dialled,
            Settings settings,
            Map<String, String> metadata) {
        super(pollerContext, setup.pollers().resolver(), dialled, settings, settings.connectionOptions());
        this.setup = setup;
        this.pollerContext = pollerContext;
        this.server = server;
        this.metadata = metadata;
    }

    abstract byte[] hello(ConnectionFactory made);

    abstract Handshaker handshaker();

    final Connection connectionOf(ConnectionParts parts) {
        return requireNonNull(factory).connectionOf(parts, metadata);
    }

    @Override
    public final void onOpen() {
        factory = setup.factoryOf(endpoint());
        endpoint().connect(hello(factory));
    }

    @Override
    public final void onConnected(byte[] privateData) {
        requireNonNull(factory).connect(privateData, server, handshaker());
    }

    @Override
    public final RdmaException onRejected(byte[] privateData) {
        return ClientHandshaker.refused(endpoint().context().peer(), Hello.reasonOf(privateData));
    }
}
