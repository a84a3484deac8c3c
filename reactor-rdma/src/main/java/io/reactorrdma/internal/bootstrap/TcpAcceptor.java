package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import io.reactorrdma.internal.transport.tcp.TcpEndpoint;
import io.reactorrdma.internal.transport.tcp.TcpListener;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;
import reactor.util.context.Context;

/** The listener of a TCP port. */
final class TcpAcceptor implements Acceptor, IoHandler, TcpListener.Owner {
    private static final Logger LOG = Loggers.getLogger(Acceptor.class);

    /** What makes the endpoint of a socket that has sent its request. */
    interface Endpoints {
        TcpEndpoint create(PollerContext pollerContext, QueuePairOptions options, Address peer, SocketChannel socket);
    }

    private final Context context;
    private final Poller poller;
    private final Endpoints endpoints;
    private final long id;
    private Address address;
    private @Nullable TcpListener listener;
    private @Nullable RdmaException failure;

    /** Tries to listen; {@link #failure} tells. */
    TcpAcceptor(Context context, Address wanted, InetSocketAddress local, Endpoints endpoints) {
        this.context = context;
        this.endpoints = endpoints;
        address = wanted;
        poller = context.home().poller();
        id = poller.enlist(this);
        try {
            listener = new TcpListener(
                    poller,
                    context.home().socketBuffers(),
                    local,
                    context.settings().connectTimeout(),
                    this);
            address = Addresses.of(wanted.scheme(), wanted.host(), listener.port(), wanted);
        } catch (RdmaException e) {
            failure = e;
        } catch (IOException | UnsupportedAddressTypeException e) {
            failure = new ConnectFailedException("Cannot listen on " + wanted + ": "
                    + Objects.requireNonNullElse(e.getMessage(), "this JVM has no IPv6")
                    + ". Give an IP address of this host, and a port that is free; one below 1024 needs privileges.");
        }
        if (failure != null) {
            poller.handlers().remove(id);
        }
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public @Nullable RdmaException failure() {
        return failure;
    }

    @Override
    public boolean isPortTaken() {
        return false;
    }

    private Address addressOf(InetSocketAddress peer) {
        return Addresses.of(Transport.TCP.toString(), peer.getAddress().getHostAddress(), peer.getPort(), address);
    }

    @Override
    public void onRequest(SocketChannel socket, InetSocketAddress local, InetSocketAddress from, byte[] privateData) {
        Address peer = addressOf(from);
        context.onRequest()
                .accept(new Arrival(
                        Transport.TCP,
                        peer,
                        local.getAddress().getHostAddress(),
                        privateData,
                        (pollerContext, options) -> {
                            TcpEndpoint endpoint = endpoints.create(pollerContext, options, peer, socket);
                            endpoint.adopt();
                            return endpoint;
                        },
                        () -> close(socket)));
    }

    @Override
    public void onStranger(InetSocketAddress peer, String why) {
        context.log().log(LOG::info, "Refused the client at " + addressOf(peer) + ". " + why);
    }

    @Override
    public void onCannotAccept(String why) {
        context.log().log(
                LOG::warn,
                "Cannot accept a connection on " + address + ": " + why
                        + ". Raise the limit on open files (ulimit -n).");
    }

    @Override
    public void onShutdown() {
        close();
    }

    @Override
    public void close() {
        TcpListener open = listener;
        if (open != null) {
            listener = null;
            close(open::close);
            poller.handlers().remove(id);
            context.onClosed().accept(this);
        }
    }

    private static void close(Closeable socket) {
        try {
            socket.close();
        } catch (IOException e) {
            LOG.debug("Closing a socket failed", e);
        }
    }
}
