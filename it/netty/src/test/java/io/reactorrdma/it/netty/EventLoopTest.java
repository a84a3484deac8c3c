package io.reactorrdma.it.netty;

import static io.reactorrdma.it.netty.Recorder.pattern;
import static io.reactorrdma.it.netty.Wiring.LOOPBACK;
import static io.reactorrdma.it.netty.Wiring.await;
import static io.reactorrdma.it.netty.Wiring.eventually;
import static io.reactorrdma.it.netty.Wiring.open;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.util.concurrent.FastThreadLocalThread;
import io.netty.util.concurrent.ScheduledFuture;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.testing.Unhurried;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.netty.resources.LoopResources;

@ExtendWith(NoLeaksOnTransport.class)
class EventLoopTest {

    private final Wiring wiring = new Wiring(Rdma.builder());

    @AfterEach
    void end() {
        wiring.close();
    }

    @Test
    void thereAreAsManyLoopsAsInReactorNettyUnlessThePollersWereSet() {
        assertThat(wiring.loops).hasSize(LoopResources.DEFAULT_IO_WORKER_COUNT);
        assertThat(wiring.meters.get("rdma.poller.lag").meters()).hasSize(LoopResources.DEFAULT_IO_WORKER_COUNT);
        try (Wiring one = new Wiring(Rdma.builder().pollers(1))) {
            assertThat(one.loops).hasSize(1);
        }
    }

    @Test
    void connectionsKeepToTheirOnePoller() {
        Listener listener = RdmaServer.create(wiring.rdma).bindNow("shm://" + UUID.randomUUID());

        assertThat(Flux.range(0, 4)
                        .concatMap(i -> RdmaClient.create(wiring.rdma).connect(listener.address()))
                        .concatMap(connection -> Mono.fromSupplier(
                                        () -> Thread.currentThread().getName())
                                .subscribeOn(connection.scheduler()))
                        .collectList()
                        .block(Unhurried.WAIT))
                .hasSize(4)
                .allMatch(name -> name.endsWith("-poller-0"));
    }

    @Test
    void scheduledTasksRunInTheOrderOfTheirTimesFromAnyThread() {
        EventLoop loop = wiring.loops.next();
        List<String> ran = new CopyOnWriteArrayList<>();
        ScheduledFuture<?> never = loop.schedule(() -> ran.add("never"), 1, TimeUnit.DAYS);
        loop.schedule(() -> loop.schedule(() -> ran.add("nested"), 2, TimeUnit.MILLISECONDS), 2, TimeUnit.MILLISECONDS);
        eventually(() -> ran.size() == 1);
        ScheduledFuture<?> periodic = loop.scheduleAtFixedRate(() -> ran.add("again"), 1, 1, TimeUnit.MILLISECONDS);
        eventually(() -> ran.size() > 3);
        periodic.cancel(false);

        await(wiring.loops.shutdownGracefully(0, 1, TimeUnit.HOURS));
        assertThat(ran).startsWith("nested", "again").doesNotContain("never");
        assertThat(never.isCancelled()).isTrue();
    }

    @Test
    void nettysOwnChannelsAndThreadCachesWorkOnAPoller() {
        CompletableFuture<Boolean> hasCaches = new CompletableFuture<>();
        Channel datagrams = open(new Bootstrap()
                .group(wiring.loops)
                .channel(NioDatagramChannel.class)
                .handler(new SimpleChannelInboundHandler<DatagramPacket>() {
                    @Override
                    protected void channelRead0(ChannelHandlerContext context, DatagramPacket packet) {
                        hasCaches.complete(FastThreadLocalThread.currentThreadWillCleanupFastThreadLocals());
                    }
                })
                .bind(LOOPBACK, 0));

        datagrams.writeAndFlush(
                new DatagramPacket(Unpooled.wrappedBuffer(pattern(10)), (InetSocketAddress) datagrams.localAddress()));
        assertThat(await(hasCaches)).isTrue();
    }
}
