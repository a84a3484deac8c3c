package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.reactivestreams.Subscription;
import reactor.core.Disposable;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

class TagsTest extends Contract {
    private static final long ANY = -1;

    @Test
    void theOldestMatchingReceiveGetsTheOldestMatchingMessage() {
        ConnectionFixture.Pair pair = fixture.pair();
        Connection server = pair.server();
        long high = 0x8102030405060700L;
        CompletableFuture<Message> cancelled = server.receive(high | 1, 0).toFuture();
        CompletableFuture<Message> masked = server.receive(high, 0xff).toFuture();
        CompletableFuture<Message> exact = server.receive(high | 1, 0).toFuture();
        cancelled.cancel(true);

        await(pair.client()
                .send(Flux.just(
                        numbered(0).withTag(1),
                        numbered(1).withTag(high | 1),
                        numbered(2),
                        numbered(3).withTag(high | 1),
                        numbered(4).withTag(0))));

        assertThat(await(masked))
                .returns("1", Message::asString)
                .matches(got -> got.tag().orElseThrow() == (high | 1));
        assertThat(await(exact).asString()).isEqualTo("3");
        assertThat(await(server.receive().next()))
                .returns("2", Message::asString)
                .matches(got -> got.tag().isEmpty());
        assertThat(await(server.receive(0, ANY)).asString()).isEqualTo("0");
        assertThat(await(server.receive(0, 0)).asString()).isEqualTo("4");
    }

    @Test
    void aSenderOverrunsAReceiverWithMessagesTaggedOrNotAndWithAnImmediateOrNot() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client().send(Flux.range(0, ROUNDS).map(i -> {
            Message message = i % 2 == 0
                    ? Message.of(pattern(i, 30 * i))
                    : Message.of(pattern(i, 30 * i)).withTag(i);
            return i % 3 == 0 ? message.withImmediate(-i) : message;
        })));
        for (int i = 0; i < ROUNDS; i++) {
            int sent = i % 2 == 0 ? i : ROUNDS - i;
            Message got = await(
                    i % 2 == 0 ? pair.server().receive().next() : pair.server().receive(sent, 0));
            assertThat(got.asByteArray()).isEqualTo(pattern(sent, 30 * sent));
            assertThat(got.immediate().orElse(1)).isEqualTo(sent % 3 == 0 ? -sent : 1);
        }
    }

    @Test
    void peekFindsOnlyWhatWasSentAndConsumesNothing() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client()
                .send(Flux.just(
                        Message.of("abc").withTag(7).withImmediate(9),
                        numbered(1).withTag(8))));
        fixture.settle(pair);

        assertThat(await(pair.server().peek(6, 0))).isNull();
        assertThat(await(pair.server().peek(6, 1))).returns(7L, Envelope::tag).returns(3, Envelope::length);
        assertThat(await(pair.server().peek(7, 0)).immediate()).hasValue(9);
        assertThat(await(pair.server().receive(7, 0)).asString()).isEqualTo("abc");
        assertThat(await(pair.server().discard(8, 0))).isTrue();
        assertThat(await(pair.server().discard(0, ANY))).isFalse();
    }

    @Test
    void unmatchedMessagesStopTheSenderAndFailAReceiveThatIsStuckBehindThem() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        CompletableFuture<Void> sent = pair.client()
                .send(Flux.range(0, 101).map(i -> Message.of(pattern(i, 500)).withTag(i / 100)))
                .toFuture();

        assertThat(failure(LimitException.class, pair.server().receive(1, 0))).hasMessageContaining("receiveWindow");

        assertThat(sent).isNotDone();
        assertThat(fixture.meter("rdma.bytes", "operation", "receive")).isLessThanOrEqualTo(SMALL_WINDOW);
        for (int i = 0; i < 100; i++) {
            assertThat(await(pair.server().receive(0, 0)).asByteArray()).isEqualTo(pattern(i, 500));
        }
        assertThat(await(pair.server().receive(1, 0)).length()).isEqualTo(500);
    }

    @Test
    void whatUnmatchedMessagesLeaveOfTheWindowKeepsFlowing() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        await(pair.client()
                .send(Flux.range(0, 6).map(i -> Message.of(new byte[500]).withTag(0))));

        pair.client()
                .send(Flux.range(0, ROUNDS).map(i -> Message.of(pattern(i, 300)).withTag(1)))
                .subscribe();

        for (int i = 0; i < ROUNDS; i++) {
            assertThat(await(pair.server().receive(1, 0)).asByteArray()).isEqualTo(pattern(i, 300));
        }
    }

    @Test
    void aMessageLongerThanTheWindowCanBePeekedAndThenDiscardedOrReceived() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        pair.client()
                .send(Flux.range(1, 2).map(i -> Message.of(pattern(i, 50_000)).withTag(i)))
                .subscribe();

        eventually("the first has begun", () -> await(pair.server().peek(1, 0)) != null);
        assertThat(await(pair.server().discard(1, 0))).isTrue();
        eventually("the second has begun", () -> await(pair.server().peek(2, 0)) != null);

        Checks.assertSame(await(pair.server().receive(0, ANY)).asByteArray(), pattern(2, 50_000));
    }

    @Test
    void aCancelThatCrossesItsMessageLosesNothing() {
        ConnectionFixture.Pair pair = fixture.pair();
        List<String> got = new ArrayList<>();
        for (int i = 0; i < 10; i++) {
            await(pair.client().send(numbered(i).withTag(5)));
            fixture.settle(pair);
            // It never requests, so the message that it matches is not emitted.
            StepVerifier.create(pair.server().receive(5, 0), 0)
                    .then(() -> fixture.settle(pair))
                    .thenCancel()
                    .verify(Checks.TIMEOUT);
            got.add(await(pair.server().receive(5, 0)).asString());
        }
        assertThat(got).isEqualTo(strings(0, 10));
    }

    @Test
    void receivesEndWithTheStreamAndWhatIsUnmatchedOutlivesTheRdma() {
        ConnectionFixture.Pair cut = fixture.pair();
        CompletableFuture<Message> failing = cut.server().receive(1, 0).toFuture();
        cut.client().dispose();
        failure(ConnectionClosedException.class, failing);

        ConnectionFixture.Pair pair = fixture.pair();
        CompletableFuture<Message> empty = pair.server().receive(1, 0).toFuture();
        await(pair.client().send(numbered(2).withTag(2)).then(pair.client().close()));
        assertThat(await(empty)).isNull();
        fixture.serverSide.dispose();

        assertThat(await(pair.server().receive(2, 0)).asString()).isEqualTo("2");
        assertThat(await(pair.server().receive(2, 0))).isNull();
    }

    /** Returns a receive that never requests, so that the message that it matches is not emitted. */
    private static Disposable withoutDemand(Mono<Message> receive) {
        return receive.subscribeWith(new BaseSubscriber<Message>() {
            @Override
            protected void hookOnSubscribe(Subscription subscription) {}
        });
    }

    @Test
    void cancelledReceivesGiveTheirMessagesBackInOrderEvenAfterTheEnd() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client().send(Flux.range(0, 4).map(i -> numbered(i).withTag(5))));
        fixture.settle(pair);
        List<Disposable> held = Stream.generate(
                        () -> withoutDemand(pair.server().receive(5, 0)))
                .limit(3)
                .toList();
        fixture.settle(pair);

        held.get(0).dispose();
        held.get(1).dispose();
        assertThat(await(pair.server().receive(5, 0)).asString()).isEqualTo("0");
        await(pair.client().close());
        fixture.serverSide.dispose();
        held.get(2).dispose();

        assertThat(await(pair.server()
                        .receive(5, 0)
                        .repeat(2)
                        .map(Message::asString)
                        .collectList()))
                .isEqualTo(strings(1, 3));
    }

    @Test
    void aMessageThatIsGivenBackGoesToAReceiveThatWaits() {
        ConnectionFixture.Pair pair = fixture.pair();
        Disposable first = withoutDemand(pair.server().receive(5, 0));
        CompletableFuture<Message> second = pair.server().receive(5, 0).toFuture();
        await(pair.client().send(numbered(0).withTag(5)));
        fixture.settle(pair);

        first.dispose();

        assertThat(await(second).asString()).isEqualTo("0");
    }

    @Test
    void aLongMessageThatIsGivenBackCountsAgainstTheWindowAgain() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        Disposable held = withoutDemand(pair.server().receive(0, 0));
        await(pair.client().send(Message.of(new byte[50_000]).withTag(0)));
        fixture.settle(pair);
        held.dispose();

        pair.client().send(Message.of(new byte[20_000]).withTag(1)).subscribe();

        assertThat(failure(LimitException.class, pair.server().receive(1, 0))).hasMessageContaining("receiveWindow");
        assertThat(await(pair.server().discard(0, 0))).isTrue();
        assertThat(await(pair.server().receive(1, 0)).length()).isEqualTo(20_000);
    }

    @Test
    void aReceiveThatIsStuckBehindUntaggedMessagesFails() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        int count = fillWindow(pair);
        pair.client().send(numbered(1).withTag(1)).subscribe();

        assertThat(failure(LimitException.class, pair.server().receive(1, 0))).hasMessageContaining("receiveWindow");

        assertThat(take(pair.server(), count)).hasSize(count);
        assertThat(await(pair.server().receive(1, 0)).asString()).isEqualTo("1");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void repliesToTaggedMessagesOutliveThePeersClose(boolean receivesAhead) {
        ConnectionFixture.Pair pair = fixture.pair();
        Connection server = pair.server();
        Function<Message, Mono<Void>> reply = got -> server.send(Message.of(got.asString()));
        CompletableFuture<Void> served = (receivesAhead
                        ? server.receive(5, 0).repeat(ROUNDS - 1).concatMap(reply)
                        : server.receive(5, 0).flatMap(reply).repeat(ROUNDS - 1))
                .then()
                .toFuture();
        CompletableFuture<List<String>> replies =
                pair.client().receive().map(Message::asString).collectList().toFuture();

        await(Mono.when(
                pair.client().send(Flux.range(0, ROUNDS).map(i -> numbered(i).withTag(5))),
                pair.client().close()));

        await(served);
        assertThat(await(replies)).isEqualTo(strings(0, ROUNDS));
    }
}
