package io.reactorrdma.it.netty;

import static io.reactorrdma.it.netty.Recorder.pattern;
import static io.reactorrdma.it.netty.Wiring.LOOPBACK;
import static io.reactorrdma.it.netty.Wiring.await;
import static io.reactorrdma.it.netty.Wiring.open;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.netty.RdmaLoopResources;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** How a client finds shm or stays on TCP, and peers that know nothing of us. */
@ExtendWith(NoLeaksOnTransport.class)
class ChoosingTest {
    private final Recorder served = new Recorder();

    private final Wiring wiring = new Wiring(Rdma.builder());

    @AfterEach
    void end() {
        wiring.close();
    }

    private RdmaChannel connect(Bootstrap client, SocketAddress address) {
        return (RdmaChannel) open(client.handler(new Recorder()).connect(address));
    }

    @Test
    void anOrdinaryClientIsServedOnThePort() throws IOException {
        Channel server = open(wiring.server().childHandler(served).bind(LOOPBACK, 0));
        try (Socket socket = new Socket()) {
            socket.connect(server.localAddress());
            socket.getOutputStream().write(pattern(100));
        }

        assertThat(await(served.ended)).isEqualTo(pattern(100));
        assertThat(((RdmaChannel) await(served.active)).transport()).isEqualTo(Transport.TCP);
        assertThat(wiring.meter("opened", Transport.TCP)).isOne();
    }

    @Test
    void anOrdinaryServerSpeaksFirstAndGetsOneConnectionWithNoByteOfOurs() throws IOException {
        try (ServerSocket server = new ServerSocket(0, 5, LOOPBACK)) {
            server.setSoTimeout((int) Unhurried.WAIT.toMillis());
            Recorder calling = new Recorder();
            Channel client = open(wiring.client().handler(calling).register());
            await(client.read().eventLoop().schedule(() -> {}, 2, TimeUnit.MILLISECONDS)); // before it connects
            ChannelFuture connected = client.connect(server.getLocalSocketAddress());
            try (Socket accepted = server.accept()) {
                accepted.setSoTimeout(server.getSoTimeout());
                accepted.getOutputStream().write(pattern(100));
                accepted.shutdownOutput();
                assertThat(accepted.getInputStream().readAllBytes()).isEmpty();
            }
            await(connected);
            assertThat(await(calling.ended)).isEqualTo(pattern(100));
            assertThat(wiring.meter("fallbacks", Transport.TCP)).isOne();
        }
    }

    @Test
    void aChannelAndAConnectionDoNotMistakeEachOther() {
        Listener listener = RdmaServer.create(wiring.rdma).bindNow("rdma://127.0.0.1:0");
        InetSocketAddress frontDoor =
                new InetSocketAddress(LOOPBACK, listener.address().port());
        assertThat(connect(wiring.client(), frontDoor).transport()).isEqualTo(Transport.TCP);

        Address onShm = RdmaServer.create(wiring.rdma)
                .bindNow("shm://" + UUID.randomUUID())
                .address();
        assertThatThrownBy(() -> connect(wiring.client().option(RdmaChannel.ADDRESS, onShm), frontDoor))
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining("One end is a Netty channel");
    }

    @Test
    void aNamedAddressThatCannotBeHadFailsTheBindAndFreesThePort() throws IOException {
        int port = Wiring.freePort();
        ServerBootstrap server =
                wiring.server().childHandler(served).option(RdmaChannel.ADDRESS, Address.parse("rdma://127.0.0.1:1"));

        assertThatThrownBy(() -> open(server.bind(LOOPBACK, port))).hasMessageContaining("leave the option out");
        new ServerSocket(port, 1, LOOPBACK).close();
    }

    @Test
    void aServerThatDoesNotAcceptHoldsNoMoreThanItsBacklog() {
        Channel server = open(wiring.server()
                .option(ChannelOption.AUTO_READ, false)
                .option(ChannelOption.SO_BACKLOG, 1)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel child) {
                        child.close();
                    }
                })
                .bind(LOOPBACK, 0));
        RdmaChannel first = connect(wiring.client(), server.localAddress());
        wiring.loops.forEach(loop -> await(loop.submit(() -> {})));
        RdmaChannel second = connect(wiring.client(), server.localAddress());

        assertThat(List.of(first.transport(), second.transport())).containsExactly(Transport.SHM, Transport.TCP);
        assertThat(List.of(first, second)).allMatch(Channel::isActive);
        server.config().setAutoRead(true);
        await(first.closeFuture());
        await(second.closeFuture());
    }

    @Test
    void aConnectToAServerThatIsSilentTimesOutOrIsCancelled() {
        try (Wiring other = new Wiring(Rdma.builder().pollers(1))) {
            Channel server = open(other.server().childHandler(served).bind(LOOPBACK, 0));
            CompletableFuture<Void> resume = Wiring.block(server.eventLoop());
            Bootstrap client = wiring.client()
                    .option(
                            RdmaChannel.ADDRESS,
                            Address.parse(
                                    "shm://tcp:127.0.0.1:" + ((InetSocketAddress) server.localAddress()).getPort()));

            assertThatThrownBy(() -> connect(
                            client.clone().option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 50), server.localAddress()))
                    .isInstanceOf(ConnectTimeoutException.class);
            Channel cancelled = open(client.handler(new Recorder()).register());
            ChannelFuture connecting = cancelled.connect(server.localAddress());
            await(cancelled.eventLoop().submit(() -> {}));
            assertThat(connecting.cancel(false)).isTrue();
            await(cancelled.closeFuture());
            resume.complete(null);
        }
    }

    @Test
    void reactorNettyKeepsItsUnixSockets(@TempDir Path folder) {
        RdmaLoopResources resources = RdmaLoopResources.create(wiring.rdma);
        SocketAddress address = UnixDomainSocketAddress.of(folder.resolve("socket"));
        HttpServer.create()
                .runOn(resources)
                .bindAddress(() -> address)
                .handle((request, response) -> response.sendString(Mono.just("here")))
                .bindNow(Unhurried.WAIT);

        assertThat(HttpClient.newConnection()
                        .runOn(resources)
                        .remoteAddress(() -> address)
                        .get()
                        .uri("/")
                        .responseContent()
                        .aggregate()
                        .asString()
                        .block(Unhurried.WAIT))
                .isEqualTo("here");
    }

    @Test
    void reactorNettyGetsShmThroughItsOwnResolver() {
        RdmaLoopResources resources = RdmaLoopResources.create(wiring.rdma);
        DisposableServer server = HttpServer.create()
                .runOn(resources)
                .host("127.0.0.1")
                .handle((request, response) ->
                        response.sendByteArray(request.receive().aggregate().asByteArray()))
                .bindNow(Unhurried.WAIT);
        byte[] body = pattern(3 << 20);

        byte[] echo = HttpClient.newConnection()
                .runOn(resources)
                .resolver(spec -> spec.hostsFileEntriesResolver((name, types) -> LOOPBACK))
                .post()
                .uri("http://server.invalid:" + server.port())
                .send(Mono.fromSupplier(() -> Unpooled.wrappedBuffer(body)))
                .responseContent()
                .aggregate()
                .asByteArray()
                .block(Unhurried.WAIT);
        assertThat(echo).isEqualTo(body);
        assertThat(wiring.meter("opened", Transport.SHM)).isEqualTo(2);
        resources.disposeLater(Duration.ZERO, Unhurried.WAIT).block(Unhurried.WAIT);
        assertThat(server.channel().isOpen()).isFalse();
        assertThat(wiring.rdma.isDisposed()).isFalse();
    }
}
