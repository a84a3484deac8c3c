package io.reactorrdma.it.netty;

import static io.reactorrdma.it.netty.Wiring.await;
import static io.reactorrdma.it.netty.Wiring.eventually;
import static io.reactorrdma.it.netty.Wiring.open;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.netty.RdmaEventLoopGroup;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** How a client that is told nothing finds a RoCE device. A server that names its address is not on shm. */
class ChoosingVerbsTest {
    private final Wiring wiring = new Wiring(Rdma.builder().pollers(1));
    private final Wiring calling = new Wiring(Rdma.builder().pollers(1));

    private final AtomicInteger children = new AtomicInteger();

    @AfterEach
    void end() {
        calling.close();
        wiring.close();
    }

    private Channel serve(ServerBootstrap server) {
        return open(server.childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel child) {
                        children.incrementAndGet();
                    }
                })
                .bind(Wiring.deviceHost(), 0));
    }

    private static Transport transportOf(Bootstrap client, Channel server) {
        return ((RdmaChannel) open(client.handler(new Recorder()).connect(server.localAddress()))).transport();
    }

    /** It remembers no silence. */
    private Bootstrap newcomer() {
        return new Bootstrap().group(RdmaEventLoopGroup.create(calling.rdma)).channel(RdmaChannel.class);
    }

    @Test
    void aServerOnACardsAddressListensOnTheCardAndWarmsItUp() {
        Channel server = serve(wiring.server().option(RdmaChannel.ADDRESS, null));
        eventually(() -> wiring.meter("opened", Transport.VERBS) == 2 && wiring.meter("active", Transport.VERBS) == 0);
        assertThat(children).hasValue(0);

        assertThat(transportOf(newcomer().option(RdmaChannel.ADDRESS, Address.parse("verbs://0.0.0.0:0")), server))
                .isEqualTo(Transport.VERBS);
    }

    @Test
    void aClientTakesTheCardAndLeavesAServerAloneThatWasSilentThere() {
        Channel server = serve(wiring.server());
        // An emulated machine does not always answer in 200 ms.
        eventually(() -> transportOf(newcomer(), server) == Transport.VERBS);

        Bootstrap client = newcomer();
        CompletableFuture<Void> resume = Wiring.block(server.eventLoop());
        assertThat(transportOf(client, server)).isEqualTo(Transport.TCP);
        resume.complete(null);
        await(server.eventLoop().submit(() -> {}));
        assertThat(transportOf(client, server)).isEqualTo(Transport.TCP);
    }

    @Test
    void aConnectionsServerOnTheSamePortOfTheCardIsNotMistakenForOurs() throws IOException {
        try (ServerSocket ordinary = new ServerSocket(0, 1, InetAddress.getByName(Wiring.deviceHost()))) {
            RdmaServer.create(wiring.rdma).bindNow("verbs://" + Wiring.deviceHost() + ":" + ordinary.getLocalPort());
            Channel client = open(newcomer().handler(new Recorder()).connect(ordinary.getLocalSocketAddress()));

            assertThat(((RdmaChannel) client).transport()).isEqualTo(Transport.TCP);
        }
    }
}
