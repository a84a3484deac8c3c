package io.reactorrdma.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.reactorrdma.connection.Connection;
import io.rsocket.DuplexConnection;
import io.rsocket.RSocketErrorException;
import io.rsocket.frame.ErrorFrameCodec;
import java.net.SocketAddress;
import java.util.concurrent.atomic.AtomicBoolean;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A connection as RSocket sees it: each frame is one message. */
final class FrameConnection implements DuplexConnection {
    private final Connection connection;
    private final ByteBufAllocator allocator;
    private final OutgoingFrames outgoing;
    private final IncomingFrames incoming;
    private final AtomicBoolean disposed = new AtomicBoolean();

    FrameConnection(Connection connection, Framing framing) {
        this.connection = connection;
        allocator = framing.allocator();
        outgoing = new OutgoingFrames(connection, framing.maxQueuedBytes());
        incoming = new IncomingFrames(connection, allocator, this::dispose);
    }

    @Override
    public void sendFrame(int streamId, ByteBuf frame) {
        outgoing.send(frame);
    }

    @Override
    public void sendErrorAndClose(RSocketErrorException error) {
        outgoing.send(ErrorFrameCodec.encode(allocator, 0, error));
        dispose();
    }

    @Override
    public Flux<ByteBuf> receive() {
        return incoming;
    }

    @Override
    public ByteBufAllocator alloc() {
        return allocator;
    }

    @Override
    public SocketAddress remoteAddress() {
        return new Peer(connection.remoteAddress().toString());
    }

    @Override
    public Mono<Void> onClose() {
        return outgoing.onAbort().or(connection.onDispose());
    }

    /** For when the listener is about to close the connection. */
    void finishSending() {
        outgoing.finish();
    }

    /** Closes gracefully, so that the frames sent so far arrive. */
    @Override
    public void dispose() {
        if (!disposed.getAndSet(true)) {
            incoming.discard();
            outgoing.close();
        }
    }

    @Override
    public boolean isDisposed() {
        return disposed.get() || connection.isDisposed();
    }

    @Override
    public String toString() {
        return connection.toString();
    }

    private static final class Peer extends SocketAddress {
        private static final long serialVersionUID = 1;

        private final String address;

        Peer(String address) {
            this.address = address;
        }

        @Override
        public String toString() {
            return address;
        }
    }
}
