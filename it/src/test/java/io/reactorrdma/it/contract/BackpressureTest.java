package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;

class BackpressureTest extends Contract {
    @Test
    void aReceiverThatStopsRequestingStopsTheSenderAndLosesNothing() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        AtomicInteger produced = new AtomicInteger();
        CompletableFuture<Void> sent = pair.client()
                .send(Flux.range(0, 2000)
                        .doOnNext(i -> produced.incrementAndGet())
                        .map(Contract::numbered))
                .toFuture();
        eventually("the sender stalls", () -> fixture.meter("rdma.credit.stalls", "credit", "window") > 0);
        fixture.settle(pair);

        // A message costs 64 bytes and its own, of which ten have one and the rest two. The window has
        // 64 more than was asked for, so that one message can fill it.
        int fit = (SMALL_WINDOW + 64 + 10) / (64 + 2);
        assertThat(fixture.meter("rdma.operations", "operation", "receive")).isEqualTo(fit);
        // A stream asks for 256 at a time, and only while at most half as many wait.
        assertThat(produced.get()).isLessThanOrEqualTo(fit + 128 + 256);
        assertThat(pair.client().pendingBytes()).isPositive();
        assertThat(sent).isNotDone();

        assertThat(await(pair.server()
                        .receive()
                        .limitRate(3)
                        .take(2000)
                        .map(Message::asString)
                        .collectList()))
                .isEqualTo(strings(0, 2000));
        await(sent);
        assertThat(pair.client().pendingBytes()).isZero();
    }

    @Test
    void theWindowIsGrantedWithoutDemand() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        int count = fillWindow(pair);
        fixture.settle(pair);
        assertThat(fixture.meter("rdma.operations", "operation", "receive")).isEqualTo(count);
    }

    @Test
    void aMessageLongerThanTheWindowWaitsForDemand() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        CompletableFuture<Void> sent =
                pair.client().send(Message.of(pattern(1, 50_000))).toFuture();
        fixture.settle(pair);
        assertThat(sent).isNotDone();
        Checks.assertSame(await(pair.server().receive().next()).asByteArray(), pattern(1, 50_000));
        await(sent);
    }

    @Test
    void noMixOfLengthsAroundTheWindowGetsStuck() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        int[] lengths =
                new SplittableRandom(5).ints(ROUNDS, 0, SMALL_WINDOW + 500).toArray();
        pair.client()
                .send(Flux.range(0, ROUNDS).map(i -> Message.of(pattern(i, lengths[i]))))
                .subscribe();
        for (int i = 0; i < ROUNDS; i++) {
            Checks.assertSame(await(pair.server().receive().next()).asByteArray(), pattern(i, lengths[i]));
        }
    }

    @Test
    void oneSidedOperationsAndRevokesPassAMessageThatWaits() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        fillWindow(pair);
        CompletableFuture<Void> waiting =
                pair.client().send(Message.of("waits")).toFuture();
        ConnectionFixture.Shared shared = fixture.share(pair, 64);
        await(shared.remote().writeWithImmediate(8, ByteBuffer.wrap(new byte[] {7}), 1));
        assertThat(await(shared.remote().fetchAndAdd(8, 1))).isEqualTo(7);
        assertThat(await(pair.server().notifications().next())).isEqualTo(1);
        await(shared.grant().revoke());
        assertThat(waiting).isNotDone();
    }

    @Test
    void notificationsWaitForCreditsOfTheirOwnAndNoneIsLost() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 8).remote();
        Region data = fixture.region(fixture.clientSide, 8);
        int count = 1100;
        CompletableFuture<Void> written = Flux.range(0, count)
                .flatMap(i -> remote.writeWithImmediate(0, data, i), count)
                .then()
                .toFuture();
        eventually("the writer stalls", () -> fixture.meter("rdma.credit.stalls", "credit", "notifications") > 0);
        fixture.settle(pair);
        assertThat(written).isNotDone();
        assertThat(await(pair.server().notifications().take(count).collectList()))
                .isEqualTo(IntStream.range(0, count).boxed().toList());
        await(written);
    }

    @Test
    void trySendRefusesWhenAWindowsWorthWaitsAndWhatItTookArrives() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        int filled = fillWindow(pair);
        int accepted = 0;
        while (accepted < 1000 && pair.client().trySend(numbered(accepted))) {
            accepted++;
        }
        assertThat(accepted).isBetween(50, SMALL_WINDOW / 64);
        assertThat(pair.client().pendingBytes()).isPositive();
        CompletableFuture<Void> closed = pair.client().close().toFuture();

        assertThat(await(pair.server()
                        .receive()
                        .skip(filled)
                        .map(Message::asString)
                        .collectList()))
                .isEqualTo(strings(0, accepted));
        await(closed);
        assertThat(pair.client().trySend(numbered(0))).isFalse();
    }

    @Test
    void operationsPastThePendingLimitAreRefusedAtOnce() {
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server().receiveWindow(SMALL_WINDOW), fixture.client().maxPendingOperations(2));
        int filled = fillWindow(pair);
        pair.client().send(numbered(0)).subscribe();
        pair.client().send(numbered(1)).subscribe();
        assertThat(failure(LimitException.class, pair.client().send(numbered(2))))
                .hasMessageContaining("maxPendingOperations");
        assertThat(take(pair.server(), filled + 2)).endsWith("0", "1");
    }

    @Test
    void bothEndsCanFloodEachOtherThroughTheSmallestQueues() {
        ConnectionFixture.Pair pair =
                fixture.pair(fixture.server().queueDepth(1), fixture.client().queueDepth(1));
        RemoteRegion remote = fixture.share(pair, 8).remote();
        List<CompletableFuture<Long>> lengths = new ArrayList<>();
        for (Connection end : List.of(pair.client(), pair.server())) {
            end.send(Flux.range(0, 200).map(i -> Message.of(new byte[3000]))).subscribe();
            lengths.add(
                    end.receive(Slice::length).take(200).reduce(0L, Long::sum).toFuture());
        }
        assertThat(await(Flux.range(0, 300)
                        .flatMap(i -> remote.fetchAndAdd(0, 1), 300)
                        .count()))
                .isEqualTo(300);
        lengths.forEach(total -> assertThat(await(total)).isEqualTo(600_000));
    }

    @Test
    void aMessageAsLongAsTheWindowNeedsNoDemand() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        await(pair.client()
                .send(Message.of(new byte[SMALL_WINDOW]))
                .then(pair.client().close()));
        assertThat(await(pair.server().receive().single()).length()).isEqualTo(SMALL_WINDOW);
    }

    @Test
    void aShortSliceIsCopiedAsItIsEmittedOrTried() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        Region reused = fixture.region(fixture.clientSide, 1000);
        Runnable resume = fixture.pause(pair.client().scheduler());
        reused.put(0, pattern(0, 1000));
        assertThat(pair.client().trySend(Message.of(reused).withImmediate(7))).isTrue();
        CompletableFuture<Void> sent = pair.client()
                .send(Flux.range(1, 599).map(i -> {
                    reused.put(0, pattern(i, 1000));
                    return Message.of(reused);
                }))
                .toFuture();
        resume.run();

        List<Message> got = await(pair.server().receive().take(600).collectList());
        await(sent);
        assertThat(got.get(0).immediate()).hasValue(7);
        for (int i = 0; i < 600; i++) {
            Checks.assertSame(got.get(i).asByteArray(), pattern(i, 1000));
        }
    }
}
