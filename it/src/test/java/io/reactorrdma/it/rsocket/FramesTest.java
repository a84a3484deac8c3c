package io.reactorrdma.it.rsocket;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.rsocket.RdmaClientTransport;
import io.reactorrdma.rsocket.RdmaCloseable;
import io.reactorrdma.rsocket.RdmaServerTransport;
import io.rsocket.DuplexConnection;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.RSocketErrorException;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketClient;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.core.Resume;
import io.rsocket.exceptions.CanceledException;
import io.rsocket.exceptions.RejectedException;
import io.rsocket.exceptions.RejectedSetupException;
import io.rsocket.loadbalance.LoadbalanceRSocketClient;
import io.rsocket.loadbalance.LoadbalanceTarget;
import io.rsocket.test.LeaksTrackingByteBufAllocator;
import io.rsocket.util.DefaultPayload;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;
import reactor.util.retry.Retry;

/** What RSocket's own tests leave out: limits, endings and resumption. */
class FramesTest {
    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER, true);
    private final LeaksTrackingByteBufAllocator allocator =
            LeaksTrackingByteBufAllocator.instrument(ByteBufAllocator.DEFAULT, Checks.TIMEOUT, "frames");

    @AfterEach
    void close() {
        fixture.close();
        allocator.assertHasNoLeaks();
    }

    private RdmaCloseable serve(RSocketServer server) {
        return fixture.keep(await(server.bind(RdmaServerTransport.create(fixture.server(), TestTransport.freeAddress())
                .allocator(allocator))));
    }

    private RSocket connect(RdmaCloseable server) {
        return fixture.keep(await(RSocketConnector.connectWith(
                RdmaClientTransport.create(fixture.client(), server.address()).allocator(allocator))));
    }

    private DuplexConnection frames(Connection connection, long limit) {
        return await(RdmaClientTransport.create(Mono.just(connection))
                .allocator(allocator)
                .maxQueuedBytes(limit)
                .connect());
    }

    private ConnectionFixture.Pair narrowPair() {
        return fixture.pair(fixture.server().receiveWindow(4096), fixture.client());
    }

    @Test
    void framesOfSeveralThreadsOutrunTheWindowAndArriveInOrderBeforeTheError() {
        int each = Checks.endurance(40_000);
        ConnectionFixture.Pair pair = narrowPair();
        DuplexConnection sender = frames(pair.client(), 1 << 30);
        CompletableFuture<List<Message>> received =
                pair.server().receive().collectList().toFuture();
        await(Flux.range(0, 3)
                .flatMap(thread -> Flux.range(0, each)
                        .doOnNext(i -> sender.sendFrame(
                                1, allocator.buffer(8).writeInt(thread).writeInt(i)))
                        .subscribeOn(thread == 0 ? pair.client().scheduler() : Schedulers.boundedElastic()))
                .then());
        sender.sendErrorAndClose(new RejectedSetupException("enough"));
        sender.sendFrame(1, allocator.buffer(8).writeLong(-1));

        List<Message> all = await(received);
        assertThat(all.size()).isEqualTo(3 * each + 1);
        int[] next = new int[3];
        for (Message message : all.subList(0, 3 * each)) {
            ByteBuffer bytes = message.asByteBuffer();
            assertThat(bytes.getInt(4)).isEqualTo(next[bytes.getInt(0)]++);
        }
        assertThat(all.get(3 * each).asString()).endsWith("enough");
        await(sender.onClose());
    }

    @Test
    void aPeerThatTakesNothingIsDisconnectedPastTheLimitAndTheReasonIsKept() {
        Connection connection = narrowPair().client();
        DuplexConnection sender = frames(connection, 100_000);
        for (int i = 0; i < 2000; i++) {
            sender.sendFrame(1, allocator.buffer(1000).writeZero(1000));
        }

        assertThat(failure(LimitException.class, sender.onClose()))
                .hasMessageContainingAll("stopped reading", "maxQueuedBytes");
    }

    @Test
    void anEndlessStreamGetsDemandOnlyAsItsFramesGo() {
        AtomicInteger emitted = new AtomicInteger();
        RSocketServer endless =
                RSocketServer.create(SocketAcceptor.forRequestStream(request -> Flux.range(0, Integer.MAX_VALUE)
                        .doOnNext(emitted::set)
                        .map(i -> DefaultPayload.create(new byte[10_000]))));

        await(connect(serve(endless))
                .requestStream(DefaultPayload.create(""))
                .index()
                .doOnNext(got -> assertThat(emitted.get() - got.getT1())
                        .as("payloads under way")
                        .isLessThan(1000))
                .take(Checks.endurance(20_000), false)
                .then());
    }

    @Test
    void closingTheServerSendsTheFramesThatWaitWithinItsOwnTimeout() {
        CompletableFuture<DuplexConnection> accepted = new CompletableFuture<>();
        RdmaCloseable server = fixture.keep(await(RdmaServerTransport.create(
                        fixture.server().closeTimeout(Duration.ofMillis(1)), TestTransport.freeAddress())
                .start(frames -> Mono.fromRunnable(() -> accepted.complete(frames)))));
        Connection client =
                fixture.keep(await(fixture.client().receiveWindow(4096).connect(server.address())));
        DuplexConnection sender = await(accepted);
        Scheduler poller = client.scheduler();

        for (int i = 0; i < 200; i++) {
            sender.sendFrame(1, allocator.buffer(1000).writeZero(1000));
            await(Mono.just(i).subscribeOn(poller));
        }
        CompletableFuture<Void> closed = server.close(Checks.TIMEOUT).toFuture();

        assertThat(await(client.receive()
                        .delaySubscription(Duration.ofMillis(100))
                        .count()))
                .isEqualTo(200);
        await(closed);
    }

    @Test
    void requestsAreBalancedOverServers() {
        List<LoadbalanceTarget> targets = Stream.of("a", "b")
                .map(name -> LoadbalanceTarget.from(
                        name,
                        RdmaClientTransport.create(
                                fixture.client(),
                                serve(RSocketServer.create(SocketAcceptor.forRequestResponse(
                                                request -> Mono.just(DefaultPayload.create(name)))))
                                        .address())))
                .toList();
        RSocketClient client = fixture.keep(LoadbalanceRSocketClient.builder(Mono.just(targets))
                .roundRobinLoadbalanceStrategy()
                .build());

        assertThat(await(client.requestResponse(Mono.fromSupplier(() -> DefaultPayload.create("?")))
                        .map(Payload::getDataUtf8)
                        .repeat(3)
                        .collectList()))
                .containsExactlyInAnyOrder("a", "a", "b", "b");
    }

    @Test
    void aFrameOverEitherEndsLimitFailsOnlyItsOwnRequest() {
        RdmaServerTransport narrow =
                RdmaServerTransport.create(fixture.server().maxMessageSize(8192), TestTransport.freeAddress());
        RSocketServer sized = RSocketServer.create(SocketAcceptor.forRequestResponse(
                request -> Mono.just(DefaultPayload.create(new byte[Integer.parseInt(request.getDataUtf8())]))));
        RSocket toNarrow = connect(fixture.keep(await(sized.bind(narrow))));
        RSocket fromNarrow = fixture.keep(await(RSocketConnector.connectWith(RdmaClientTransport.create(
                fixture.client().maxMessageSize(8192), serve(sized).address()))));

        assertThat(narrow.maxFrameLength()).isEqualTo(8192);
        assertThat(failure(LimitException.class, toNarrow.fireAndForget(DefaultPayload.create(new byte[9000])))
                        .outcome())
                .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        failure(LimitException.class, toNarrow.metadataPush(DefaultPayload.create(new byte[0], new byte[9000])));
        failure(
                RejectedException.class,
                toNarrow.requestChannel(Mono.just(DefaultPayload.create(new byte[9000])))
                        .then());
        for (RSocket client : List.of(toNarrow, fromNarrow)) {
            failure(RuntimeException.class, client.requestResponse(DefaultPayload.create(new byte[9000])));
            failure(RSocketErrorException.class, client.requestResponse(DefaultPayload.create("9000")));
            assertThat(await(client.requestResponse(DefaultPayload.create("5")))
                            .data()
                            .readableBytes())
                    .isEqualTo(5);
        }
    }

    @Test
    void aCancelledReceiverLetsThePeerFinish() {
        ConnectionFixture.Pair pair = narrowPair();
        DuplexConnection receiver = frames(pair.server(), 1 << 20);
        DuplexConnection sender = frames(pair.client(), 1 << 20);
        for (int i = 0; i < 200; i++) {
            sender.sendFrame(1, allocator.buffer(1000).writeZero(1000));
        }
        assertThat(await(receiver.receive().map(ByteBuf::readableBytes).next())).isEqualTo(1000);
        await(receiver.onClose().and(sender.onClose()));
        assertThat(fixture.meter("rdma.connections.aborted")).isZero();
    }

    @Test
    void theLongestFrameGoesThereAndBack() {
        byte[] data = pattern(1, Checks.endurance(0xFFFFFF - 9));
        RSocket client = connect(serve(RSocketServer.create(SocketAcceptor.forRequestResponse(Mono::just))));
        ByteBuffer reply =
                await(client.requestResponse(DefaultPayload.create(data))).getData();
        assertThat(reply.mismatch(ByteBuffer.wrap(data))).isEqualTo(-1);
    }

    @Test
    void aRejectedClientLearnsWhy() {
        RSocket client = connect(
                serve(RSocketServer.create((setup, peer) -> Mono.error(new RejectedSetupException("not today")))));
        await(client.onClose().onErrorComplete());
        assertThat(failure(RejectedSetupException.class, client.requestResponse(DefaultPayload.create("?"))))
                .hasMessage("not today");
    }

    @Test
    void aStreamResumesOnANewConnectionWithNothingLostOrRepeated() {
        RdmaCloseable server = serve(RSocketServer.create(SocketAcceptor.forRequestStream(
                        request -> Flux.range(0, 300).map(i -> DefaultPayload.create(i.toString()))))
                .resume(new Resume()));
        List<Connection> made = new CopyOnWriteArrayList<>();
        RSocket client = fixture.keep(await(RSocketConnector.create()
                .resume(new Resume().retry(Retry.fixedDelay(100, Duration.ofMillis(20))))
                .connect(RdmaClientTransport.create(fixture.client().doOnConnection(made::add), server.address()))));

        List<Integer> numbers = await(client.requestStream(DefaultPayload.create(""))
                .limitRate(16)
                .map(payload -> Integer.valueOf(payload.getDataUtf8()))
                .doOnNext(i -> {
                    if (i % 100 == 50) {
                        made.get(made.size() - 1).dispose();
                    }
                })
                .collectList());

        assertThat(numbers).isEqualTo(IntStream.range(0, 300).boxed().toList());
        assertThat(made).hasSize(4);
    }

    @Test
    void aBurstOfRepliesPastTheLimitIsAllDelivered() {
        byte[] value = new byte[Checks.endurance(2_000_000)];
        RdmaCloseable server = fixture.keep(await(RSocketServer.create(
                        SocketAcceptor.forRequestResponse(request -> Mono.just(DefaultPayload.create(value))))
                .bind(RdmaServerTransport.create(fixture.server(), TestTransport.freeAddress())
                        .maxQueuedBytes(100_000))));
        RSocket client = connect(server);

        assertThat(await(Flux.range(0, 16)
                        .flatMap(i -> client.requestResponse(DefaultPayload.create("?")))
                        .count()))
                .isEqualTo(16);
    }

    @Test
    void aChannelIsPacedBothWaysAndLosesNothing() {
        RSocket client = connect(serve(RSocketServer.create(SocketAcceptor.forRequestChannel(Flux::from))));
        int count = Checks.endurance(5000);

        assertThat(await(client.requestChannel(Flux.range(0, count).map(i -> DefaultPayload.create("x".repeat(i))))
                        .map(payload -> payload.data().readableBytes())
                        .collectList()))
                .isEqualTo(IntStream.range(0, count).boxed().toList());
    }

    @Test
    void closingTheServerAnswersWhatItAcceptedAndRejectsTheRest() {
        Sinks.Empty<Void> go = Sinks.empty();
        RdmaCloseable server = serve(RSocketServer.create(
                SocketAcceptor.forRequestResponse(request -> go.asMono().thenReturn(request))));
        RSocket client = connect(server);
        CompletableFuture<Long> answers = Flux.range(0, 16)
                .flatMap(i -> client.requestResponse(DefaultPayload.create("?")))
                .count()
                .toFuture();
        Checks.eventually("all are accepted", () -> go.currentSubscriberCount() == 16);

        CompletableFuture<Void> closed =
                server.close(Checks.TIMEOUT.multipliedBy(2)).toFuture();
        failure(RejectedException.class, client.requestResponse(DefaultPayload.create("late")));
        failure(ConnectFailedException.class, fixture.client().connect(server.address()));
        go.tryEmitEmpty();

        assertThat(await(answers)).isEqualTo(16);
        await(closed);
    }

    @Test
    void aCutTellsEachCallerWhyAndWhetherItsRequestMayHaveArrived() {
        ConnectionFixture.Pair pair = narrowPair();
        RSocket client =
                fixture.keep(await(RSocketConnector.connectWith(RdmaClientTransport.create(Mono.just(pair.client())))));
        CompletableFuture<Payload> first =
                client.requestResponse(DefaultPayload.create(new byte[2 << 20])).toFuture();
        CompletableFuture<Payload> queued =
                client.requestResponse(DefaultPayload.create("?")).toFuture();
        fixture.settle(pair);

        pair.server().dispose();

        assertThat(failure(CanceledException.class, first)).hasMessageContaining("was cut");
        assertThat(failure(RejectedException.class, queued)).hasMessageContaining("was cut");
        // RSocket gives its own exception to a request that it has taken at the moment of its end.
        await(client.onClose());
        failure(ConnectionClosedException.class, client.requestResponse(DefaultPayload.create("?")));
    }

    @Test
    void aKeepaliveGoesAheadOfFramesThatWait() {
        ConnectionFixture.Pair pair = narrowPair();
        DuplexConnection sender = frames(pair.client(), 1 << 30);
        for (int i = 0; i < 10; i++) {
            sender.sendFrame(1, allocator.buffer().writeZero(600_000));
        }
        sender.sendFrame(0, allocator.buffer().writeZero(14));

        assertThat(await(pair.server().receive().take(11).map(Message::length).collectList())
                        .indexOf(14))
                .isLessThan(4);
    }

    @Test
    void aGracefulCloseOfTheConnectionItselfSendsTheFramesThatWait() {
        ConnectionFixture.Pair pair = narrowPair();
        DuplexConnection sender = frames(pair.client(), 1 << 30);
        for (int i = 0; i < 3000; i++) {
            sender.sendFrame(1, allocator.buffer().writeZero(1000));
        }

        CompletableFuture<Void> closed = pair.client().close().toFuture();

        assertThat(await(pair.server().receive().count())).isEqualTo(3000);
        await(closed);
    }

    @Test
    void aHotSourceDropsNothingThatTheQueueHasRoomFor() {
        RSocket client = connect(serve(RSocketServer.create(SocketAcceptor.forRequestStream(
                request -> Flux.range(0, 5000).onBackpressureDrop().map(i -> DefaultPayload.create("x"))))));

        assertThat(await(client.requestStream(DefaultPayload.create("")).count()))
                .isEqualTo(5000);
    }

    @Test
    void closingTheServerLetsAStreamEndAndTellsOneThatDoesNotWhy() {
        Sinks.Empty<Void> go = Sinks.empty();
        RdmaCloseable server = serve(RSocketServer.create(SocketAcceptor.forRequestStream(request -> go.asMono()
                .thenMany(Flux.just(request)
                        .concatWith(request.getDataUtf8().equals("finite") ? Mono.empty() : Mono.never())))));
        RSocket client = connect(server);
        CompletableFuture<Long> finite =
                client.requestStream(DefaultPayload.create("finite")).count().toFuture();
        CompletableFuture<Long> endless =
                client.requestStream(DefaultPayload.create("endless")).count().toFuture();
        Checks.eventually("both are accepted", () -> go.currentSubscriberCount() == 2);

        server.close(Checks.PATIENCE.multipliedBy(2)).subscribe();
        go.tryEmitEmpty();

        assertThat(await(finite)).isOne();
        assertThat(failure(CanceledException.class, endless)).hasMessageContaining("shutting down");
    }
}
