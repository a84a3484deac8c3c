package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.CloseReason;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RequestFailedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Request and response on one connection. */
class RequestTest extends Contract {
    private static Mono<Message> shout(Message request) {
        return Mono.just(Message.of(request.asString().toUpperCase(Locale.ROOT)));
    }

    private static String ask(Connection connection, String text) {
        return await(connection.request(Message.of(text))).asString();
    }

    private ConnectionFixture.Pair answering(Function<Message, Mono<Message>> handler) {
        return fixture.pair(fixture.server().handle(c -> c.respond(handler)), fixture.client());
    }

    @Test
    void bothEndsAskAndAnswerBesideMessagesThatNobodyTakes() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        int count = fillWindow(pair);
        CompletableFuture<Void> waiting =
                pair.client().send(Message.of(pattern(1, 1000))).toFuture();
        CompletableFuture<Message> early =
                pair.client().request(Message.of("early")).toFuture();
        fixture.keep(pair.server().respond(RequestTest::shout).onErrorComplete().subscribe());
        fixture.keep(pair.client()
                .respond(request -> pair.client().request(request))
                .onErrorComplete()
                .subscribe());

        assertThat(await(early).asString()).isEqualTo("EARLY");
        assertThat(ask(pair.server(), "there and back")).isEqualTo("THERE AND BACK");
        assertThat(waiting).isNotDone();
        assertThat(take(pair.server(), count + 1)).hasSize(count + 1);
        eventually("each is counted", () -> fixture.meter("rdma.requests", "outcome", "success") == 6);
    }

    @Test
    void repliesComeInAnyOrderAndTheResponderHasNoMoreInHandThanItAllows() {
        int concurrency = 8;
        List<Runnable> inHand = new CopyOnWriteArrayList<>();
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server()
                        .handle(c -> c.respond(
                                request -> Mono.create(sink -> inHand.add(() -> sink.success(request))), concurrency)),
                fixture.client());
        List<CompletableFuture<Message>> replies = IntStream.range(0, 3 * concurrency)
                .mapToObj(i -> pair.client().request(numbered(i)).toFuture())
                .toList();

        for (int round = 0; round < 3; round++) {
            eventually("the responder is busy", () -> inHand.size() >= concurrency);
            fixture.settle(pair);
            assertThat(inHand).hasSize(concurrency);
            for (int i = concurrency - 1; i >= 0; i--) {
                inHand.remove(i).run();
            }
        }
        assertThat(replies).map(reply -> await(reply).asString()).isEqualTo(strings(0, 3 * concurrency));
    }

    @Test
    void everyLengthComesWholeWithItsTagAndImmediate() {
        ConnectionFixture.Pair pair = answering(Mono::just);
        Region source = fixture.region(fixture.clientSide, pattern(1, 5 << 20));

        await(Flux.just(5 << 20, 0, 1, 480, 5000, 16_385, 65_536, 256 << 10, (256 << 10) + 1)
                .flatMap(length -> pair.client()
                        .request((length % 2 == 0
                                        ? Message.of(source.slice(0, length))
                                        : Message.of(bytesOf(source.slice(0, length))))
                                .withTag(-length)
                                .withImmediate(length))
                        .single()
                        .doOnNext(reply -> {
                            assertSame(reply.asByteArray(), bytesOf(source.slice(0, length)));
                            assertThat(reply.tag()).hasValue(-length);
                            assertThat(reply.immediate()).hasValue(length);
                        }))
                .then());
        await(source.idle());
        eventually("the budget is given back", () -> fixture.meter("rdma.memory.budget.used", "use", "assembly") == 0);
    }

    @Test
    void aPoolsSliceIsAReplyAndIsLentAgainAfterIt() {
        int length = 100_000;
        SlicePool pool = fixture.pool(fixture.serverSide, length + 64);
        ConnectionFixture.Pair pair = answering(request -> pool.withSlice(length, slice -> {
            slice.put(0, pattern(Integer.parseInt(request.asString()), length));
            return Mono.just(Message.of(slice));
        }));

        await(Flux.range(0, 4)
                .flatMap(i -> pair.client()
                        .request(numbered(i))
                        .doOnNext(reply -> assertSame(reply.asByteArray(), pattern(i, length))))
                .then());
    }

    @Test
    void aCancelReachesTheHandlerAndALateReplyIsDropped() {
        CompletableFuture<Boolean> asked = new CompletableFuture<>();
        CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
        ConnectionFixture.Pair pair = answering(request -> request.asString().equals("slow")
                ? Mono.<Message>never()
                        .doOnSubscribe(any -> asked.complete(true))
                        .doOnCancel(() -> cancelled.complete(true))
                : shout(request));
        Disposable slow = pair.client().request(Message.of("slow")).subscribe();
        await(asked);
        slow.dispose();
        await(cancelled);

        for (int i = 0; i < ROUNDS / 4; i++) {
            Disposable crossing = pair.client().request(Message.of("dropped")).subscribe();
            await(Mono.fromRunnable(crossing::dispose).subscribeOn(pair.client().scheduler()));
            assertThat(ask(pair.client(), "a" + i)).isEqualTo("A" + i);
        }
    }

    @Test
    void aFailureFailsOneRequestAndTellsOnlyWhatTheResponderChose() {
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server()
                        .maxMessageSize(100)
                        .handle(c -> c.respond(request -> switch (request.asString()) {
                            case "chosen" -> Mono.error(new RequestFailedException("no such\nkey"));
                            case "signalled" -> Mono.error(new IllegalStateException("secret"));
                            case "passed on" -> Mono.error(new RequestFailedException("tcp://backend:1", "secret"));
                            case "thrown" -> throw new NoClassDefFoundError("secret");
                            case "null" -> null;
                            case "long" -> Mono.just(Message.of(new byte[101]));
                            case "nothing" -> Mono.empty();
                            default -> shout(request);
                        })),
                fixture.client());
        Function<String, RequestFailedException> failed =
                text -> failure(RequestFailedException.class, pair.client().request(Message.of(text)));

        assertThat(failed.apply("chosen").reason()).hasValue("no such?key");
        assertThat(Stream.of("signalled", "passed on", "thrown", "null").map(failed))
                .allSatisfy(error -> {
                    assertThat(error.reason()).isEmpty();
                    assertThat(error).hasMessageNotContaining("secret").hasNoCause();
                    assertThat(error.outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
                });
        assertThat(failed.apply("long")).hasMessageContaining("maxMessageSize");
        assertThat(failure(LimitException.class, pair.client().request(Message.of(new byte[101])))
                        .outcome())
                .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        assertThat(await(pair.client().request(Message.of("nothing")))).isNull();
        assertThat(ask(pair.client(), "alive")).isEqualTo("ALIVE");
    }

    @Test
    void thereIsOneResponderAtATimeAndCancellingItFailsOnlyWhatItHadInHand() {
        ConnectionFixture.Pair pair = fixture.pair();
        CompletableFuture<Boolean> asked = new CompletableFuture<>();
        Disposable first = pair.server()
                .respond(request -> Mono.<Message>never().doOnSubscribe(any -> asked.complete(true)), 1)
                .subscribe();
        CompletableFuture<Message> taken =
                pair.client().request(Message.of("taken")).toFuture();
        CompletableFuture<Message> left =
                pair.client().request(Message.of("left")).toFuture();
        await(asked);
        failure(InvalidStateException.class, pair.server().respond(RequestTest::shout));

        first.dispose();
        failure(RequestFailedException.class, taken);
        fixture.keep(pair.server().respond(RequestTest::shout).onErrorComplete().subscribe());
        assertThat(await(left).asString()).isEqualTo("LEFT");
    }

    @Test
    void aRequestArrivesAfterTheBytesOfAnEarlierWrite() {
        int length = 300_000;
        Region memory = fixture.region(fixture.serverSide, length);
        ConnectionFixture.Pair pair = answering(request -> Mono.just(Message.of(bytesOf(memory.slice(length - 8, 8)))));
        RemoteRegion remote = fixture.share(pair, memory, Access.WRITE).remote();
        Region source = fixture.region(fixture.clientSide, pattern(1, length));

        CompletableFuture<Void> write = remote.write(0, source).toFuture();
        assertSame(await(pair.client().request(numbered(0))).asByteArray(), bytesOf(source.slice(length - 8, 8)));
        await(write);
    }

    @Test
    void aCloseWaitsForRepliesAndTheirHandlersCanStillUseTheConnection() {
        Sinks.Empty<Void> gate = Sinks.empty();
        Region memory = fixture.region(fixture.clientSide, pattern(1, 8));
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server()
                        .handle(c -> c.respond(
                                request -> gate.asMono()
                                        .then(c.remoteRegion("mine"))
                                        .flatMap(remote -> remote.read(0, 8))
                                        .map(Message::of),
                                1)),
                fixture.client());
        await(pair.client().expose("mine", memory, Access.READ));
        CompletableFuture<List<Message>> replies = Flux.range(0, 3)
                .flatMap(i -> pair.client().request(numbered(i)))
                .collectList()
                .toFuture();
        CompletableFuture<Void> closed = pair.client().close().toFuture();
        assertThat(failure(ConnectionClosedException.class, pair.client().request(numbered(4)))
                        .outcome())
                .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);

        gate.tryEmitEmpty();
        assertThat(await(replies)).hasSize(3).allSatisfy(reply -> assertSame(reply.asByteArray(), pattern(1, 8)));
        await(closed);
    }

    @Test
    void aDrainAnswersWhatItHasAcceptedAndTurnsTheRestAway() {
        Sinks.Empty<Void> gate = Sinks.empty();
        List<String> accepted = new CopyOnWriteArrayList<>();
        Listener listener = fixture.listen(fixture.server()
                .handle(c -> c.respond(
                        request -> {
                            accepted.add(request.asString());
                            return gate.asMono().thenReturn(request);
                        },
                        2)));
        Connection client = fixture.connect(listener);
        List<CompletableFuture<Message>> replies = IntStream.range(0, 4)
                .mapToObj(i -> client.request(numbered(i)).toFuture())
                .toList();
        eventually("two are in hand", () -> accepted.size() == 2);

        CompletableFuture<Void> drained = listener.close(Checks.TIMEOUT).toFuture();
        assertThat(replies.subList(2, 4))
                .allSatisfy(reply -> assertThat(
                                failure(ConnectionClosedException.class, reply).outcome())
                        .isEqualTo(RdmaException.Outcome.NOT_PERFORMED));
        assertThat(drained).isNotDone();
        gate.tryEmitEmpty();
        assertThat(replies.subList(0, 2)).map(reply -> await(reply).asString()).isEqualTo(accepted);
        await(drained);
        assertEnded(client, CloseReason.Kind.GRACEFUL, CloseReason.End.PEER);
    }

    private static void assertEnded(Connection connection, CloseReason.Kind kind, CloseReason.End initiator) {
        CloseReason reason = await(connection.onClose());
        assertThat(List.of(reason.kind(), reason.initiator()))
                .as(reason.message())
                .containsExactly(kind, initiator);
    }

    /** A device may drop the last packet as it disconnects. */
    private static void assertToldOrLost(Connection connection, CloseReason.Kind kind) {
        boolean mayBeLost = connection.transport() == Transport.VERBS || connection.transport() == Transport.FABRIC;
        if (mayBeLost && await(connection.onClose()).kind() == CloseReason.Kind.LOST) {
            assertEnded(connection, CloseReason.Kind.LOST, CloseReason.End.UNKNOWN);
        } else {
            assertEnded(connection, kind, CloseReason.End.PEER);
        }
    }

    @Test
    void onCloseTellsWhyAndWhichEnd() {
        ConnectionFixture.Pair closed = fixture.pair();
        await(closed.client().close());
        assertEnded(closed.client(), CloseReason.Kind.GRACEFUL, CloseReason.End.LOCAL);
        assertEnded(closed.server(), CloseReason.Kind.GRACEFUL, CloseReason.End.PEER);

        ConnectionFixture.Pair disposed = fixture.pair();
        disposed.client().dispose();
        assertEnded(disposed.client(), CloseReason.Kind.DISPOSED, CloseReason.End.LOCAL);
        assertToldOrLost(disposed.server(), CloseReason.Kind.DISPOSED);

        ConnectionFixture.Pair failed = fixture.pair(
                fixture.server().handle(c -> c.receive().next().then(Mono.error(new IllegalStateException("secret")))),
                fixture.client());
        await(failed.client().send(numbered(0)));
        assertEnded(failed.server(), CloseReason.Kind.FAILED, CloseReason.End.LOCAL);
        assertToldOrLost(failed.client(), CloseReason.Kind.FAILED);
        assertThat(await(failed.client().onClose()).message()).doesNotContain("secret");
    }
}
