package io.reactorrdma.internal.transport.tcp;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.loop.SocketSelector;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A listening socket. It reads each client's request itself, so a stranger costs a descriptor and a few dozen bytes,
 * for a limited time. Poller only.
 */
public final class TcpListener implements SocketSelector.Handler {
    /** Past this, the client that has been silent longest makes way. */
    private static final int MAX_SILENT = 1024;

    /** The kernel cuts it to its own limit. */
    private static final int BACKLOG = 4096;

    private static final int MAX_ACCEPTS = 64;
    private static final Duration PAUSE = Duration.ofMillis(100);

    /** Whom it tells. */
    public interface Owner {
        /** Takes over a socket. */
        void onRequest(SocketChannel socket, InetSocketAddress local, InetSocketAddress peer, byte[] privateData);

        void onStranger(InetSocketAddress peer, String why);

        void onCannotAccept(String why);
    }

    private final Poller poller;
    private final SocketBuffers buffers;
    private final Duration timeout;
    private final Owner owner;
    private final ServerSocketChannel socket;
    private final int port;
    private final SocketSelector.Registration registration;
    private final Set<Caller> silent = new LinkedHashSet<>();

    /** A client has {@code timeout} to send its request. */
    public TcpListener(Poller poller, SocketBuffers buffers, InetSocketAddress local, Duration timeout, Owner owner)
            throws IOException {
        this.poller = poller;
        this.buffers = buffers;
        this.timeout = timeout;
        this.owner = owner;
        buffers.reserve();
        socket = ServerSocketChannel.open();
        try {
            socket.bind(local, BACKLOG).configureBlocking(false);
            port = ((InetSocketAddress) socket.getLocalAddress()).getPort();
            registration = poller.sockets().register(socket, this);
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
        registration.setInterest(SelectionKey.OP_ACCEPT);
    }

    public int port() {
        return port;
    }

    @Override
    public boolean onReadable() {
        for (int i = 0; i < MAX_ACCEPTS; i++) {
            try {
                SocketChannel accepted = socket.accept();
                if (accepted == null) {
                    return i > 0;
                }
                meet(accepted);
            } catch (IOException e) {
                // The client stays in the backlog, and would keep the poller spinning.
                registration.setInterest(0);
                poller.schedule(PAUSE, () -> registration.setInterest(SelectionKey.OP_ACCEPT));
                owner.onCannotAccept(String.valueOf(e.getMessage()));
                break;
            }
        }
        return true;
    }

    private void meet(SocketChannel accepted) throws IOException {
        Caller caller;
        try {
            caller = new Caller(accepted);
        } catch (IOException | RuntimeException | Error e) {
            accepted.close();
            throw e;
        }
        caller.onReadable();
        if (silent.size() > MAX_SILENT) {
            silent.iterator().next().drop("It sent no request, and " + MAX_SILENT + " others wait.");
        }
    }

    /** Frees the port before it returns. */
    public void close() throws IOException {
        List.copyOf(silent).forEach(caller -> caller.drop(null));
        registration.cancel();
        socket.close();
        poller.sockets().applyChanges();
    }

    /** A client that has yet to send its request. */
    private final class Caller implements SocketSelector.Handler, RecordReader.Sink {
        private final SocketChannel client;
        private final InetSocketAddress peer;
        private final SocketSelector.Registration place;
        private final ScheduledTask deadline;
        private final RecordReader reader = new RecordReader(buffers, this, true);
        private boolean hasSpoken;
        private byte @Nullable [] privateData;

        Caller(SocketChannel client) throws IOException {
            this.client = client;
            peer = (InetSocketAddress) client.getRemoteAddress();
            client.configureBlocking(false);
            place = poller.sockets().register(client, this);
            place.setInterest(SelectionKey.OP_READ);
            deadline = poller.schedule(timeout, () -> drop("It sent no request within " + timeout.toMillis() + " ms."));
            silent.add(this);
        }

        @Override
        public boolean onReadable() {
            try {
                long count = reader.read(client);
                hasSpoken |= count > 0;
                if (count < 0) {
                    throw new EOFException();
                }
                if (privateData != null) {
                    require(reader.isBetweenRecords(), "its handshake is out of order");
                    InetSocketAddress local = (InetSocketAddress) client.getLocalAddress();
                    leave();
                    owner.onRequest(client, local, peer, privateData);
                }
            } catch (IOException e) {
                // One that says nothing at all is a health check.
                drop(hasSpoken ? "It left in the middle of its request." : null);
            } catch (RdmaException e) {
                hasSpoken = true;
                drop(e.getMessage());
            } catch (RuntimeException | Error e) {
                drop(null);
                throw e;
            }
            return false;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public ByteBuffer @Nullable [] onHeader(RecordHeader header) {
            require(
                    privateData == null && header.type == Records.CONNECT && header.length <= Records.MAX_PRIVATE_DATA,
                    "its handshake is out of order");
            return null;
        }

        @Override
        public void onPlaced(RecordHeader header) {}

        @Override
        public void onWhole(RecordHeader header, ByteBuffer bytes, int index) {
            privateData = header.privateData(bytes, index);
        }

        private void leave() {
            silent.remove(this);
            deadline.cancel();
            place.cancel();
        }

        void drop(@Nullable String why) {
            leave();
            try (client) {
                if (hasSpoken) {
                    // Any other version can tell from it that ours differs.
                    client.write(
                            ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(0, Records.PREAMBLE));
                }
            } catch (IOException e) {
                // It has gone.
            }
            if (why != null) {
                owner.onStranger(peer, why);
            }
        }
    }
}
