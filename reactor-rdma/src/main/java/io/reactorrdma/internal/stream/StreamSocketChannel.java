package io.reactorrdma.internal.stream;

import java.io.IOException;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketOption;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.Set;

/**
 * A byte stream in the shape of the JDK's connected socket, for code that was written for that. No selector takes it. A
 * real socket, which never connects, holds its options and a client's port.
 */
public final class StreamSocketChannel extends SocketChannel {
    private final ByteStream stream;
    private final SocketChannel holder;
    private final Runnable beforeShutdown;
    private final Socket socket;
    private final ByteBuffer[] single = new ByteBuffer[1];

    /** Takes over both. {@code beforeShutdown} may write the last bytes of the output. */
    public StreamSocketChannel(ByteStream stream, SocketChannel holder, Runnable beforeShutdown) {
        super(holder.provider());
        this.stream = stream;
        this.holder = holder;
        this.beforeShutdown = beforeShutdown;
        socket = new State();
    }

    public ByteStream stream() {
        return stream;
    }

    @Override
    public int read(ByteBuffer target) throws IOException {
        checkOpen();
        return stream.read(target);
    }

    @Override
    public long read(ByteBuffer[] targets, int offset, int length) throws IOException {
        for (int i = offset; i < offset + length; i++) {
            if (targets[i].hasRemaining()) {
                return read(targets[i]);
            }
        }
        return 0;
    }

    @Override
    public int write(ByteBuffer source) throws IOException {
        single[0] = source;
        try {
            return (int) write(single, 0, 1);
        } finally {
            Arrays.fill(single, null);
        }
    }

    @Override
    public long write(ByteBuffer[] sources, int offset, int length) throws IOException {
        checkOpen();
        return stream.write(sources, offset, length);
    }

    private void checkOpen() throws ClosedChannelException {
        if (!isOpen()) {
            throw new ClosedChannelException();
        }
    }

    @Override
    public SocketChannel shutdownInput() throws IOException {
        checkOpen();
        stream.shutdownInput();
        return this;
    }

    @Override
    public SocketChannel shutdownOutput() throws IOException {
        checkOpen();
        beforeShutdown.run();
        stream.shutdownOutput();
        return this;
    }

    @Override
    protected void implCloseSelectableChannel() throws IOException {
        try (holder) {
            if (holder.getOption(StandardSocketOptions.SO_LINGER) == 0) {
                stream.abort();
            } else {
                stream.close();
            }
        }
    }

    @Override
    protected void implConfigureBlocking(boolean block) {}

    @Override
    public SocketChannel bind(SocketAddress local) {
        throw new AlreadyBoundException();
    }

    @Override
    public boolean connect(SocketAddress remote) {
        throw new AlreadyConnectedException();
    }

    @Override
    public boolean finishConnect() {
        return true;
    }

    @Override
    public boolean isConnected() {
        return isOpen();
    }

    @Override
    public boolean isConnectionPending() {
        return false;
    }

    @Override
    public SocketAddress getLocalAddress() {
        return stream.localAddress();
    }

    @Override
    public SocketAddress getRemoteAddress() {
        return stream.remoteAddress();
    }

    @Override
    public <T> SocketChannel setOption(SocketOption<T> name, T value) throws IOException {
        holder.setOption(name, value);
        return this;
    }

    @Override
    public <T> T getOption(SocketOption<T> name) throws IOException {
        return holder.getOption(name);
    }

    @Override
    public Set<SocketOption<?>> supportedOptions() {
        return holder.supportedOptions();
    }

    @Override
    public Socket socket() {
        return socket;
    }

    /** What only a {@code Socket} tells. It has no descriptor. */
    private final class State extends Socket {
        @Override
        public boolean isInputShutdown() {
            return stream.isInputShutdown();
        }

        @Override
        public boolean isOutputShutdown() {
            return stream.isOutputShutdown();
        }

        @Override
        public SocketAddress getLocalSocketAddress() {
            return stream.localAddress();
        }

        @Override
        public SocketAddress getRemoteSocketAddress() {
            return stream.remoteAddress();
        }
    }
}
