package io.reactorrdma.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.DefaultServerSocketChannelConfig;
import io.netty.channel.socket.ServerSocketChannelConfig;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.reactorrdma.internal.stream.ByteStream;
import io.reactorrdma.internal.stream.StreamListener;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A Netty server channel that takes ordinary TCP clients on its port, and {@link RdmaChannel}s on shared memory and
 * RDMA cards as well. Its children are {@code RdmaChannel}s. It and they run on groups of one {@code Rdma}.
 */
// Whoever uses this requires Netty, and nobody else should have to. Its futures are heard through listeners.
@SuppressWarnings({"exports", "FutureReturnValueIgnored"})
public final class RdmaServerChannel extends NioServerSocketChannel {
    private final ExtraOptions extras = new ExtraOptions(super.config());
    private final Config config = new Config(javaChannel().socket());
    private final CompletableFuture<@Nullable Void> listening = new CompletableFuture<>();
    private volatile @Nullable StreamListener streams;

    /** For a bootstrap. */
    public RdmaServerChannel() {}

    @Override
    public ServerSocketChannelConfig config() {
        return config;
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return PollerEventLoop.explainUnless(loop instanceof PollerEventLoop);
    }

    @Override
    public ChannelFuture bind(SocketAddress address) {
        return bind(address, newPromise());
    }

    /** It completes when every transport listens, so that the first client finds them all. */
    @Override
    public ChannelFuture bind(SocketAddress address, ChannelPromise promise) {
        super.bind(address, newPromise()).addListener(bound -> {
            if (bound.isSuccess()) {
                listening.whenCompleteAsync((nothing, failure) -> onListening(promise, failure), eventLoop());
            } else {
                promise.tryFailure(bound.cause());
            }
        });
        return promise;
    }

    private void onListening(ChannelPromise promise, @Nullable Throwable failure) {
        if (failure != null) {
            close().addListener(closed -> promise.tryFailure(failure));
        } else if (!promise.trySuccess() && promise.isCancelled()) {
            close();
        }
    }

    @Override
    protected void doBind(SocketAddress address) throws IOException {
        javaChannel().bind(address, config.getBacklog());
        PollerEventLoop loop = (PollerEventLoop) eventLoop();
        StreamListener listener = new StreamListener(
                loop.parent().pollersOfAListenerOn(loop),
                (InetSocketAddress) javaChannel().getLocalAddress(),
                config.getBacklog(),
                this::onAcceptable);
        streams = listener;
        listener.listen(loop.parent().routes(), extras.address())
                .subscribe(null, listening::completeExceptionally, () -> listening.complete(null));
    }

    /** On any poller. */
    private void onAcceptable() {
        ((PollerEventLoop) eventLoop()).pollerContext().poller().execute(this::watchStreams);
    }

    @Override
    protected void doBeginRead() throws Exception {
        super.doBeginRead();
        watchStreams();
    }

    private void watchStreams() {
        StreamListener listener = streams;
        if (listener != null && isRegistered() && isOpen() && eventLoop().inEventLoop()) {
            ((NioRegistration) registration())
                    .setSources(true, () -> listener.isAcceptable() ? SelectionKey.OP_ACCEPT : 0);
        }
    }

    @Override
    protected int doReadMessages(List<Object> children) throws IOException {
        StreamListener listener = streams;
        SocketChannel socket = javaChannel().accept();
        ByteStream stream = socket != null || listener == null ? null : listener.accept();
        if (socket == null && stream == null) {
            return 0;
        }
        try {
            children.add(new RdmaChannel(this, socket != null ? socket : SocketChannel.open(), stream));
            return 1;
        } catch (IOException | RuntimeException e) {
            if (stream != null) {
                stream.abort();
            } else {
                requireNonNull(socket).close();
            }
            throw e;
        }
    }

    @Override
    protected void doClose() throws Exception {
        StreamListener listener = streams;
        super.doClose();
        if (listener != null) {
            listener.close();
            if (eventLoop().inEventLoop()) {
                // The port is free only once the selector has let go of it.
                ((PollerEventLoop) eventLoop())
                        .pollerContext()
                        .poller()
                        .sockets()
                        .applyChanges();
            }
        }
    }

    private final class Config extends DefaultServerSocketChannelConfig {
        Config(ServerSocket socket) {
            super(RdmaServerChannel.this, socket);
        }

        @Override
        public <T> boolean setOption(ChannelOption<T> option, T value) {
            return ExtraOptions.has(option) ? extras.set(option, value) : super.setOption(option, value);
        }

        @Override
        public <T> @Nullable T getOption(ChannelOption<T> option) {
            return ExtraOptions.has(option) ? extras.get(option) : super.getOption(option);
        }

        @Override
        protected void autoReadCleared() {
            clearReadPending();
        }
    }
}
