package io.reactorrdma.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.AbstractEventLoopGroup;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoEventLoopGroup;
import io.netty.util.concurrent.DefaultPromise;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.GlobalEventExecutor;
import io.netty.util.concurrent.Promise;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.bootstrap.StreamRoutes;
import io.reactorrdma.internal.stream.StreamConnector;
import io.reactorrdma.internal.stream.StreamListener;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * The pollers of an {@link Rdma} as Netty's event loops.
 *
 * <pre>{@code
 * EventLoopGroup loops = RdmaEventLoopGroup.create(rdma);
 * new ServerBootstrap().group(loops).channel(RdmaServerChannel.class);
 * new Bootstrap().group(loops).channel(RdmaChannel.class);
 * }</pre>
 *
 * <p>Netty's own NIO channels run on it too. Its threads are daemons. Shutting it down closes its channels, and leaves
 * the {@code Rdma} running; disposing of the {@code Rdma} shuts it down.
 */
// Whoever uses this requires Netty, and nobody else should have to. Its futures are heard through listeners.
@SuppressWarnings({"exports", "FutureReturnValueIgnored"})
public final class RdmaEventLoopGroup extends AbstractEventLoopGroup implements IoEventLoopGroup {
    private static final int LEAST_LOOPS = 4;

    private final RdmaInternals rdma;
    private final StreamRoutes routes = new StreamRoutes();
    private final StreamConnector connector;
    private final List<PollerEventLoop> loops;
    private final AtomicInteger nextIndex = new AtomicInteger();
    private final Promise<@Nullable Void> terminated = new DefaultPromise<>(GlobalEventExecutor.INSTANCE);

    private RdmaEventLoopGroup(RdmaInternals rdma) {
        this.rdma = rdma;
        connector = new StreamConnector(rdma.pollers(), rdma.recorder(), routes);
        int count = Integer.getInteger(
                "reactor.netty.ioWorkerCount", Math.max(Runtime.getRuntime().availableProcessors(), LEAST_LOOPS));
        loops = rdma.pollers().wantedOr(count).stream()
                .map(poller -> new PollerEventLoop(this, poller))
                .toList();
        AtomicInteger running = new AtomicInteger(loops.size());
        for (PollerEventLoop loop : loops) {
            loop.terminationFuture().addListener(ended -> {
                if (running.decrementAndGet() == 0) {
                    terminated.setSuccess(null);
                }
            });
            loop.start();
        }
    }

    /**
     * Returns a new group with a loop for each poller. Unless their number was set, this starts as many as Reactor
     * Netty has loops: one for each CPU, and at least four.
     */
    public static RdmaEventLoopGroup create(Rdma rdma) {
        return new RdmaEventLoopGroup(RdmaInternals.of(requireNonNull(rdma, "rdma")));
    }

    StreamRoutes routes() {
        return routes;
    }

    StreamConnector connector() {
        return connector;
    }

    StreamListener.Pollers pollersOfAListenerOn(PollerEventLoop home) {
        return new StreamListener.Pollers(
                rdma.pollers(),
                rdma.recorder(),
                home.pollerContext(),
                () -> nextLoop().pollerContext());
    }

    /** A stream has its poller before its channel is registered, and so leaves no choice. */
    PollerEventLoop loopFor(Channel channel, PollerEventLoop otherwise) {
        return channel instanceof RdmaChannel ours && !ours.canRunOn(otherwise)
                ? loops.stream().filter(ours::canRunOn).findAny().orElse(otherwise)
                : otherwise;
    }

    private PollerEventLoop nextLoop() {
        return loops.get(Math.floorMod(nextIndex.getAndIncrement(), loops.size()));
    }

    @Override
    public IoEventLoop next() {
        return nextLoop();
    }

    @Override
    public Iterator<EventExecutor> iterator() {
        return List.<EventExecutor>copyOf(loops).iterator();
    }

    /** A channel with a stream takes no turn, since its poller has had one. */
    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(Channel channel) {
        boolean hasPoller = channel instanceof RdmaChannel ours && ours.transport() != Transport.TCP;
        return (hasPoller ? loops.get(0) : nextLoop()).register(channel);
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(ChannelPromise promise) {
        return nextLoop().register(promise);
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(Channel channel, ChannelPromise promise) {
        return nextLoop().register(channel, promise);
    }

    @Override
    public Future<?> shutdownGracefully(long quietPeriod, long timeout, TimeUnit unit) {
        loops.forEach(loop -> loop.shutdownGracefully(quietPeriod, timeout, unit));
        return terminated;
    }

    @Override
    @SuppressWarnings("deprecation")
    public void shutdown() {
        loops.forEach(PollerEventLoop::shutdown);
    }

    @Override
    public Future<?> terminationFuture() {
        return terminated;
    }

    @Override
    public boolean isShuttingDown() {
        return loops.stream().allMatch(EventLoop::isShuttingDown);
    }

    @Override
    public boolean isShutdown() {
        return loops.stream().allMatch(EventLoop::isShutdown);
    }

    @Override
    public boolean isTerminated() {
        return loops.stream().allMatch(EventLoop::isTerminated);
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return terminated.await(timeout, unit);
    }
}
