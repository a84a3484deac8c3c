package io.reactorrdma.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.nio.NioIoOps;
import io.netty.channel.socket.DefaultSocketChannelConfig;
import io.netty.channel.socket.SocketChannelConfig;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.util.concurrent.PromiseNotifier;
import io.netty.util.internal.PlatformDependent;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.stream.ByteStream;
import io.reactorrdma.internal.stream.StreamSocketChannel;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * A Netty socket channel that is on shared memory or an RDMA card if its peer can be, and else is an ordinary TCP
 * socket. It runs on a {@link RdmaEventLoopGroup}. Its addresses are TCP's either way, and {@link #transport()} tells
 * what it got.
 */
// Whoever uses this requires Netty, and nobody else should have to. Its futures are heard through listeners.
@SuppressWarnings({"exports", "FutureReturnValueIgnored"})
public final class RdmaChannel extends NioSocketChannel {
    /**
     * Names what to use instead of looking for shared memory or a card, as iWARP and EFA need. A server listens there
     * beside its TCP address; a client connects there, and never falls back. A wildcard host stands for the host of the
     * TCP address, and port 0 for its port.
     */
    public static final ChannelOption<Address> ADDRESS = ChannelOption.valueOf(RdmaChannel.class, "ADDRESS");

    private static final Logger LOG = Loggers.getLogger(RdmaChannel.class);
    /** What {@link #doWrite0} returns when nothing was taken. Its own constant is not exported. */
    private static final int NO_ROOM = Integer.MAX_VALUE;

    private final ExtraOptions extras = new ExtraOptions(super.config());
    private final Config config = new Config(super.javaChannel().socket());
    /** Netty lets go of it just before the output ends. */
    private final ChannelOutboundBuffer outbound = unsafe().outboundBuffer();
    /** Null on TCP, and until it has connected. */
    private volatile @Nullable StreamSocketChannel substitute;
    /** The poller whose meters count it as a TCP connection. */
    private volatile @Nullable PollerContext countedOn;

    private volatile Disposable search = Disposables.disposed();
    private volatile boolean isConnecting;
    /** Meanwhile, what waits in the outbound buffer may have been written already. */
    private boolean isWriting;

    private @Nullable Throwable connectFailure;
    private Runnable onSocketConnected = () -> {};

    /** For a bootstrap. */
    public RdmaChannel() {}

    /** For a server: a socket that it has accepted, or one that never connects and a stream. */
    RdmaChannel(Channel parent, SocketChannel socket, @Nullable ByteStream stream) {
        super(parent, socket);
        substitute = stream == null ? null : new StreamSocketChannel(stream, socket, this::writeLastBytes);
    }

    /** Returns what carries its bytes, once it is active. */
    public Transport transport() {
        StreamSocketChannel current = substitute;
        return current == null ? Transport.TCP : current.stream().transport();
    }

    /** Netty announces only a channel that becomes active as it finishes connecting. */
    @Override
    public boolean isActive() {
        return !isConnecting && super.isActive();
    }

    @Override
    public SocketChannelConfig config() {
        return config;
    }

    @Override
    protected SocketChannel javaChannel() {
        StreamSocketChannel current = substitute;
        return current != null ? current : super.javaChannel();
    }

    boolean canRunOn(PollerEventLoop loop) {
        StreamSocketChannel current = substitute;
        return current == null || current.stream().pollerContext() == loop.pollerContext();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return PollerEventLoop.explainUnless(loop instanceof PollerEventLoop ours && canRunOn(ours));
    }

    private PollerEventLoop loop() {
        return (PollerEventLoop) eventLoop();
    }

    private NioRegistration events() {
        return (NioRegistration) registration();
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        ChannelPromise registered = newPromise();
        registered.addListener(result -> {
            if (result.isSuccess()) {
                attach();
            }
        });
        PromiseNotifier.cascade(registered, promise);
        super.doRegister(registered);
    }

    /** Joins whatever it is connected by to its loop. */
    private void attach() {
        StreamSocketChannel current = substitute;
        if (current != null) {
            current.stream().setListener(events());
            events().setSources(false, current.stream()::readyOps);
            loop().awaitAtShutdown(current.stream());
        } else if (!isActive()) {
            // A socket that has not begun to connect would count as readable.
            events().setSources(false, () -> 0);
        } else if (countedOn == null) {
            countedOn = loop().pollerContext();
            countedOn.counters(Transport.TCP).opened++;
        }
    }

    @Override
    protected boolean doConnect(SocketAddress remote, @Nullable SocketAddress local) throws Exception {
        if (isActive() || !(remote instanceof InetSocketAddress server) || server.isUnresolved()) {
            return super.doConnect(remote, local); // It throws what Netty's users expect.
        }
        if (local != null) {
            doBind(local);
        }
        isConnecting = true;
        Address named = extras.address();
        search = loop().parent()
                .connector()
                .connect(loop().pollerContext(), super.javaChannel(), server, named)
                .subscribe(this::onStream, why -> {
                    if (named == null) {
                        fallBack(server, why);
                    } else {
                        finishConnect(new ConnectException(why.getMessage()).initCause(why));
                    }
                });
        return false;
    }

    private void onStream(ByteStream stream) {
        if (isOpen() && isRegistered()) {
            substitute = new StreamSocketChannel(stream, super.javaChannel(), this::writeLastBytes);
            finishConnect(null);
        } else {
            stream.abort();
        }
    }

    private void fallBack(InetSocketAddress server, Throwable why) {
        onSocketConnected = () -> loop().parent().connector().onFallback(loop().pollerContext(), server, why);
        try {
            boolean isConnected = javaChannel().connect(server);
            events().setSources(true, () -> 0);
            if (!isConnected) {
                addAndSubmit(NioIoOps.CONNECT);
                return;
            }
        } catch (IOException | RuntimeException e) {
            finishConnect(e);
            return;
        }
        finishConnect(null);
    }

    private void finishConnect(@Nullable Throwable failure) {
        connectFailure = failure;
        unsafe().finishConnect();
    }

    @Override
    protected void doFinishConnect() throws Exception {
        if (connectFailure != null) {
            javaChannel().close();
            PlatformDependent.throwException(connectFailure);
        }
        super.doFinishConnect();
        isConnecting = false;
        attach();
        onSocketConnected.run();
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer flushed) throws Exception {
        isWriting = true;
        try {
            super.doWrite(flushed);
        } finally {
            isWriting = false;
        }
    }

    /**
     * Programs close right after a flush, since a socket has taken the bytes by then. A new stream has little room yet.
     */
    private void writeLastBytes() {
        StreamSocketChannel current = substitute;
        if (current == null
                || isWriting
                || outbound.isEmpty()
                || unsafe().outboundBuffer() != null
                || !loop().inEventLoop()) {
            return;
        }
        current.stream().takeLastBytes();
        try {
            int status = 0;
            while (!outbound.isEmpty() && status != NO_ROOM) {
                status = doWrite0(outbound);
            }
        } catch (Exception e) {
            LOG.debug("The last bytes of {} stay unwritten, and their promises fail: {}", this, e);
        }
    }

    @Override
    protected void doDeregister() throws Exception {
        writeLastBytes(); // With SO_LINGER, another thread closes it next.
        if (isConnecting) {
            unsafe().close(voidPromise()); // What it looks for is tied to this loop.
        }
        super.doDeregister();
    }

    @Override
    protected void doClose() throws Exception {
        writeLastBytes();
        search.dispose();
        PollerContext counted = countedOn;
        countedOn = null;
        if (counted != null) {
            counted.poller().executeInOrder(() -> counted.counters(Transport.TCP).closed++);
        }
        super.doClose();
    }

    private final class Config extends DefaultSocketChannelConfig {
        Config(Socket socket) {
            super(RdmaChannel.this, socket);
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
