package io.reactorrdma.it.netty;

import static io.reactorrdma.it.netty.Recorder.pattern;
import static io.reactorrdma.it.netty.Wiring.LOOPBACK;
import static io.reactorrdma.it.netty.Wiring.await;
import static io.reactorrdma.it.netty.Wiring.eventually;
import static io.reactorrdma.it.netty.Wiring.open;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelOption;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.netty.RdmaEventLoopGroup;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a pair of channels does on the transport under test, beyond what Netty's tests ask. */
@ExtendWith(NoLeaksOnTransport.class)
class StreamTest {
    private final Recorder served = new Recorder();
    private final Recorder calling = new Recorder();
    private Channel server;

    private final Wiring wiring = new Wiring(Rdma.builder());

    @AfterEach
    void end() {
        wiring.close();
    }

    private Channel connect(ServerBootstrap with) {
        server = open(with.childHandler(served).bind(LOOPBACK, 0));
        return open(wiring.client().handler(calling).connect(server.localAddress()));
    }

    private static ByteBuf buffer(byte[] bytes) {
        return ByteBufAllocator.DEFAULT.buffer().writeBytes(bytes);
    }

    @Test
    void bothEndsTellTheTransportAndTheMetersCountThem() {
        Channel client = connect(wiring.server());
        Channel child = await(served.active);

        assertThat(await(calling.active)).isSameAs(client);
        assertThat(List.of(client, child)).allMatch(end -> ((RdmaChannel) end).transport() == Wiring.TRANSPORT);
        assertThat(child.localAddress()).isEqualTo(client.remoteAddress()).isEqualTo(server.localAddress());
        assertThat(((InetSocketAddress) child.remoteAddress()).getPort())
                .isEqualTo(((InetSocketAddress) client.localAddress()).getPort());
        eventually(() -> wiring.meter("active", Wiring.TRANSPORT) == 2);
        client.close();
        eventually(() -> wiring.meter("active", Wiring.TRANSPORT) == 0);
        assertThat(wiring.meter("aborted", Wiring.TRANSPORT)).isZero();
    }

    @Test
    void aReaderThatPausesStopsTheWriterAndThenGetsAll() {
        Channel client = connect(wiring.server().childOption(ChannelOption.AUTO_READ, false));
        byte[] bytes = pattern(16 << 20);

        ChannelFuture written = client.writeAndFlush(buffer(bytes));
        if (Wiring.TRANSPORT != Transport.TCP) {
            eventually(() -> client.unsafe().outboundBuffer().currentProgress() > 1 << 19);
        }
        await(client.eventLoop().submit(() -> {}));
        assertThat(written.isDone()).isFalse();
        assertThat(client.isWritable()).isFalse();
        assertThat(served.count()).isZero();

        await(served.active).config().setAutoRead(true);
        await(written);
        // Netty completes a write before it takes its bytes off the count.
        await(client.eventLoop().submit(() -> {}));
        assertThat(client.isWritable()).isTrue();
        client.close();
        assertThat(await(served.ended)).isEqualTo(bytes);
        assertThat(served.threads).singleElement().asString().contains("-poller-");
    }

    @Test
    void whatWasWrittenBeforeACloseAndAShutdownArrives() {
        server = open(wiring.server()
                .childOption(ChannelOption.AUTO_READ, false)
                .childHandler(served)
                .bind(LOOPBACK, 0));
        byte[] bytes = pattern(30_000);
        try (Wiring other = new Wiring(Rdma.builder().pollers(1))) {
            Channel client = open(other.client()
                    .option(RdmaChannel.ADDRESS, wiring.clientsAddress())
                    .handler(calling)
                    .connect(server.localAddress()));
            await(client.writeAndFlush(buffer(bytes)));
            await(other.loops.shutdownGracefully(0, 1, TimeUnit.HOURS));
            assertThat(other.rdma.isDisposed()).isFalse();
        }

        await(served.active).config().setAutoRead(true);
        assertThat(await(served.ended)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"close", "shutdownOutput", "linger"})
    void aNewChannelThatEndsRightAfterAFlushDeliversIt(String how) {
        byte[] bytes = pattern(Wiring.TRANSPORT == Transport.TCP ? 8000 : 500_000);
        RdmaChannel client = (RdmaChannel) connect(wiring.server());
        client.config().setSoLinger(how.equals("linger") ? 60 : -1);

        ChannelFuture written = await(client.eventLoop().submit(() -> {
                    ChannelFuture flushed = client.writeAndFlush(buffer(bytes));
                    if (how.equals("shutdownOutput")) {
                        client.shutdownOutput();
                    } else {
                        client.close();
                    }
                    return flushed;
                }))
                .getNow();
        await(written);
        assertThat(await(served.ended)).isEqualTo(bytes);
    }

    @Test
    void aCloseInTheMiddleOfAFlushRepeatsNoByte() {
        Channel client = connect(wiring.server());

        client.write(buffer(new byte[] {1})).addListener(ChannelFutureListener.CLOSE);
        client.writeAndFlush(buffer(new byte[] {2}));
        assertThat(await(served.ended)).containsExactly(1, 2);
    }

    @Test
    void aReplyToAPeerThatHasClosedCostsNoneOfItsBytes() {
        assumeTrue(Wiring.TRANSPORT != Transport.TCP, "a kernel answers that with a reset");
        Channel client = connect(wiring.server().childOption(ChannelOption.AUTO_READ, false));
        byte[] bytes = pattern(100_000);
        await(client.writeAndFlush(buffer(bytes)));
        client.close();
        eventually(() -> wiring.meter("active", Wiring.TRANSPORT) == 0);

        Channel child = await(served.active);
        await(child.writeAndFlush(buffer(pattern(10))));
        child.config().setAutoRead(true);
        assertThat(await(served.ended)).isEqualTo(bytes);
    }

    @Test
    void aWriterThatNeverReadsHearsThatItsPeerHasClosed() {
        Channel client = connect(wiring.server().childOption(ChannelOption.AUTO_READ, false));
        Channel child = await(served.active);
        await(client.writeAndFlush(buffer(pattern(10))));
        client.close();

        eventually(() -> !child.writeAndFlush(buffer(pattern(8192))).await().isSuccess());
        await(child.closeFuture());
    }

    @Test
    void withoutAutoCloseAFailedWriteEndsOnlyTheOutput() {
        Channel client = connect(wiring.server()
                .childOption(ChannelOption.AUTO_READ, false)
                .childOption(ChannelOption.AUTO_CLOSE, false));
        RdmaChannel child = (RdmaChannel) await(served.active);
        client.close();

        eventually(() -> !child.writeAndFlush(buffer(pattern(8192))).await().isSuccess());
        await(child.eventLoop().submit(() -> {}));
        assertThat(child.isOutputShutdown()).isTrue();
        assertThat(child.isOpen()).isTrue();
    }

    @Test
    void aWriterThatWaitsForRoomFailsWhenItsPeerCloses() {
        Channel client = connect(wiring.server().childOption(ChannelOption.AUTO_READ, false));
        client.config().setAutoRead(false);
        await(await(served.active).writeAndFlush(buffer(pattern(10)))); // It has unread input.
        ChannelFuture written = client.writeAndFlush(buffer(new byte[16 << 20]));
        await(client.eventLoop().submit(() -> {}));

        await(served.active).close();
        assertThatThrownBy(() -> await(written)).isInstanceOf(IOException.class);
    }

    @Test
    void childrenOutliveTheirServerWhosePortIsFreeAtOnce() {
        Channel client = connect(wiring.server());
        await(served.active);
        Address named = wiring.clientsAddress();
        await(server.close());
        Recorder next = new Recorder();
        ServerBootstrap again = wiring.server().childHandler(next);
        open((named == null ? again : again.option(RdmaChannel.ADDRESS, named)).bind(server.localAddress()));

        open(wiring.client()
                .option(RdmaChannel.ADDRESS, named)
                .handler(new Recorder())
                .connect(server.localAddress()));
        assertThat(((RdmaChannel) await(next.active)).transport()).isEqualTo(Wiring.TRANSPORT);
        client.writeAndFlush(buffer(pattern(10))).addListener(ChannelFutureListener.CLOSE);
        assertThat(await(served.ended)).isEqualTo(pattern(10));
    }

    @Test
    void disposingOfTheRdmaEndsEveryChannelAndLoop() {
        Channel client = connect(wiring.server());
        await(served.active);

        wiring.close();
        assertThat(List.of(client, server, await(served.active))).noneMatch(Channel::isOpen);
        assertThat(List.of(served.ended, calling.ended)).allMatch(CompletableFuture::isDone);
        assertThatThrownBy(() -> wiring.loops.execute(() -> {})).isInstanceOf(RejectedExecutionException.class);
        assertThatThrownBy(() -> RdmaEventLoopGroup.create(wiring.rdma)).hasMessageContaining("disposed");
    }

    @Test
    void aChannelThatLeavesItsLoopAndComesBackLosesNothing() {
        Channel client = connect(wiring.server());
        Channel child = await(served.active);
        await(child.deregister());
        await(client.writeAndFlush(buffer(pattern(3000))));
        client.close();

        await(wiring.loops.register(child));
        assertThat(await(served.ended)).isEqualTo(pattern(3000));
    }
}
