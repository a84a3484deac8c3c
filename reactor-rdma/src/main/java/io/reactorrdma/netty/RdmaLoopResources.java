package io.reactorrdma.netty;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.reactorrdma.Rdma;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;
import reactor.netty.resources.LoopResources;

/**
 * Has Reactor Netty 1.3 or later use {@link RdmaChannel}s, on a {@link RdmaEventLoopGroup} of its own.
 *
 * <pre>{@code
 * LoopResources loops = RdmaLoopResources.create(rdma);
 * HttpServer.create().runOn(loops);
 * HttpClient.create().runOn(loops);
 * }</pre>
 */
@SuppressWarnings("exports") // whoever uses this requires Reactor Netty, and nobody else should have to
public final class RdmaLoopResources implements LoopResources {
    private final EventLoopGroup group;
    private final EventLoopGroup forClients;

    private RdmaLoopResources(EventLoopGroup group) {
        this.group = group;
        forClients = LoopResources.colocate(group);
    }

    /** Returns new resources. Disposing of them leaves the {@code Rdma} running. */
    public static RdmaLoopResources create(Rdma rdma) {
        return new RdmaLoopResources(RdmaEventLoopGroup.create(rdma));
    }

    @Override
    public EventLoopGroup onServer(boolean useNative) {
        return group;
    }

    @Override
    public EventLoopGroup onClient(boolean useNative) {
        return forClients;
    }

    @Override
    public <C extends Channel> C onChannel(Class<C> type, EventLoopGroup loops) {
        if (type == SocketChannel.class) {
            return type.cast(new RdmaChannel());
        }
        return type == ServerSocketChannel.class
                ? type.cast(new RdmaServerChannel())
                : LoopResources.super.onChannel(type, loops);
    }

    /** What is not TCP, such as a resolver's datagrams, is Netty's own. */
    @Override
    public <C extends Channel> Class<? extends C> onChannelClass(Class<C> type, EventLoopGroup loops) {
        if (type == SocketChannel.class) {
            return RdmaChannel.class.asSubclass(type);
        }
        return type == ServerSocketChannel.class
                ? RdmaServerChannel.class.asSubclass(type)
                : LoopResources.super.onChannelClass(type, loops);
    }

    @Override
    public boolean daemon() {
        return true;
    }

    @Override
    @CheckReturnValue
    public Mono<Void> disposeLater(Duration quietPeriod, Duration timeout) {
        return Mono.create(
                sink -> group.shutdownGracefully(quietPeriod.toNanos(), timeout.toNanos(), TimeUnit.NANOSECONDS)
                        .addListener(ended -> sink.success()));
    }

    @Override
    public boolean isDisposed() {
        return group.isShuttingDown();
    }
}
