package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** {@code send(values, encoder)}, from the poller and from other threads. */
class EncoderTest extends Contract {
    private static final int[] LENGTHS = {0, 8, 64, 64, 600, 5000, 0, 40_000, 70_000, 70_000, 3, 1_200_000, 64};

    /** The poller, and a thread that is not. */
    private static List<Scheduler> emitters(Connection connection) {
        return List.of(connection.scheduler(), Schedulers.single());
    }

    private static void number(int value, MessageOutput out) {
        out.put(Integer.toString(value).getBytes(ISO_8859_1));
    }

    @Test
    void aDecoderReadsWhatEachMethodWrote() {
        ConnectionFixture.Pair pair = fixture.pair();
        Slice slice = fixture.region(fixture.clientSide, new byte[] {9, 10, 11}).slice(1, 2);
        ByteBuffer buffer = ByteBuffer.wrap(new byte[] {6, 7, 8}).position(1);
        await(pair.client()
                .send(
                        Flux.just(1, 2),
                        (value, out) -> out.putByte((byte) 1)
                                .putShort((short) 2)
                                .putInt(3)
                                .putLong(4)
                                .putFloat(0.5f)
                                .putDouble(0.25)
                                .put(new byte[] {0, 5, 0}, 1, 1)
                                .put(buffer)
                                .put(slice)));

        byte[] expected = ByteBuffer.allocate(32)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put((byte) 1)
                .putShort((short) 2)
                .putInt(3)
                .putLong(4)
                .putFloat(0.5f)
                .putDouble(0.25)
                .put(new byte[] {5, 7, 8, 10, 11})
                .array();
        assertThat(await(pair.server()
                        .receive()
                        .take(2)
                        .map(Message::asByteArray)
                        .collectList()))
                .containsExactly(expected, expected);
    }

    @Test
    void everyLengthArrivesWholeAndInOrderAndIsEncodedOnce() {
        ConnectionFixture.Pair pair = fixture.pair();
        for (Scheduler emitter : emitters(pair.client())) {
            AtomicInteger calls = new AtomicInteger();
            CompletableFuture<Void> sent = pair.client()
                    .send(Flux.range(0, LENGTHS.length).subscribeOn(emitter), (i, out) -> {
                        calls.incrementAndGet();
                        byte[] bytes = pattern(i, LENGTHS[i]);
                        out.put(bytes, 0, bytes.length / 3)
                                .put(bytes, bytes.length / 3, bytes.length - bytes.length / 3);
                    })
                    .toFuture();
            List<Message> received =
                    await(pair.server().receive().take(LENGTHS.length).collectList());
            for (int i = 0; i < LENGTHS.length; i++) {
                assertSame(received.get(i).asByteArray(), pattern(i, LENGTHS[i]));
            }
            await(sent);
            assertThat(calls).hasValue(LENGTHS.length);
            assertThat(pair.client().pendingBytes()).isZero();
        }
    }

    @Test
    void aValueThatIsRefilledAfterEachEmissionArrivesAsItWas() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        int count = Checks.endurance(5000);
        for (Scheduler emitter : emitters(pair.client())) {
            AtomicInteger reused = new AtomicInteger();
            Flux<AtomicInteger> values = Flux.range(0, count).map(i -> {
                reused.set(i);
                return reused;
            });
            CompletableFuture<Void> sent = pair.client()
                    .send(values.subscribeOn(emitter), (value, out) -> number(value.get(), out))
                    .toFuture();
            assertThat(take(pair.server(), count)).isEqualTo(strings(0, count));
            await(sent);
        }
    }

    @Test
    void aMessageKeepsItsPlaceAmongTheOtherOperationsOfItsThread() {
        ConnectionFixture.Pair pair = fixture.pair();
        Sinks.Many<Integer> values = Sinks.many().unicast().onBackpressureError();
        pair.client()
                .send(values.asFlux(), EncoderTest::number)
                .onErrorComplete()
                .subscribe();
        Runnable resume = fixture.pause(pair.client().scheduler());
        for (int i = 0; i < 30; i++) {
            if (i % 4 == 3) {
                pair.client().send(numbered(i)).subscribe();
            } else {
                values.tryEmitNext(i).orThrow();
            }
        }
        resume.run();
        assertThat(take(pair.server(), 30)).isEqualTo(strings(0, 30));
    }

    @Test
    void anEncoderMaySendOnItsOwnConnection() {
        ConnectionFixture.Pair pair = fixture.pair();
        Connection client = pair.client();
        Sinks.Many<Integer> inner = Sinks.many().unicast().onBackpressureBuffer();
        client.send(inner.asFlux(), EncoderTest::number).onErrorComplete().subscribe();
        await(client.send(Flux.range(0, 10).subscribeOn(client.scheduler()), (i, out) -> {
            out.putByte((byte) 'a');
            inner.tryEmitNext(i).orThrow();
            out.putByte((byte) 'z');
        }));
        List<String> received = take(pair.server(), 20);
        assertThat(received).filteredOn(text -> !text.equals("az")).isEqualTo(strings(0, 10));
    }

    @Test
    void anEncoderThatThrowsFailsItsStreamAfterTheMessagesBeforeIt() {
        ConnectionFixture.Pair pair = fixture.pair();
        for (Scheduler emitter : emitters(pair.client())) {
            failure(AssertionError.class, pair.client().send(Flux.range(0, 9).subscribeOn(emitter), (i, out) -> {
                number(i, out);
                if (i == 5) {
                    throw new AssertionError();
                }
            }));
            assertThat(take(pair.server(), 5)).isEqualTo(strings(0, 5));
            assertStillWorks(pair);
        }
    }

    @Test
    void aMessageOverTheLimitIsRefusedWhole() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().maxMessageSize(16), fixture.client());
        for (Scheduler emitter : emitters(pair.client())) {
            Mono<Void> sending = pair.client()
                    .send(
                            Flux.just(8, 9).subscribeOn(emitter),
                            (more, out) -> out.putLong(1).put(new byte[more]));
            assertThat(failure(RdmaException.class, sending))
                    .isInstanceOf(LimitException.class)
                    .hasMessageContaining("17 bytes")
                    .hasMessageContaining("maxMessageSize");
            assertThat(await(pair.server().receive().next()).length()).isEqualTo(16);
            assertStillWorks(pair);
        }
    }

    @Test
    void anOutputThatWasKeptTakesNothing() {
        ConnectionFixture.Pair pair = fixture.pair();
        for (Scheduler emitter : emitters(pair.client())) {
            CompletableFuture<MessageOutput> kept = new CompletableFuture<>();
            await(pair.client().send(Flux.just(1).subscribeOn(emitter), (i, out) -> kept.complete(out)));
            Mono<MessageOutput> use = Mono.fromSupplier(() -> kept.join().put(new byte[0]));
            failure(InvalidStateException.class, use);
            failure(InvalidStateException.class, use.subscribeOn(emitter));
        }
    }

    @Test
    void aReceiverThatStopsStopsThePublisherAndACancelTakesBackWhatWaits() {
        for (int emitter = 0; emitter < 2; emitter++) {
            ConnectionFixture.Pair pair = pairWithSmallWindow();
            AtomicInteger emitted = new AtomicInteger();
            Disposable sending = pair.client()
                    .send(
                            Flux.range(0, 1_000_000)
                                    .subscribeOn(emitters(pair.client()).get(emitter)),
                            (i, out) -> out.putLong(emitted.getAndIncrement()))
                    .subscribe();
            int fit = (SMALL_WINDOW + 64) / (8 + 64);
            eventually(
                    "messages wait", () -> emitted.get() > fit && pair.client().pendingBytes() > 0);
            fixture.settle(pair);
            assertThat(emitted.get()).isLessThanOrEqualTo(4 * fit);

            sending.dispose();
            eventually("none waits", () -> pair.client().pendingBytes() == 0);
            CompletableFuture<Void> closed = pair.client().close().toFuture();
            assertThat(await(pair.server().receive().count())).isEqualTo(fit);
            await(closed);
        }
    }

    @Test
    void aStreamEndsOnceItsLastLongMessageHasGoneThoughNoOtherWouldFit() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().receiveWindow(64 << 10), fixture.client());
        byte[] bytes = pattern(1, 60_000);
        // It finds out that it has no more only when it is asked.
        Flux<byte[]> values = Flux.generate(() -> true, (first, sink) -> {
            if (first) {
                sink.next(bytes);
            } else {
                sink.complete();
            }
            return false;
        });
        await(pair.client().send(values.subscribeOn(pair.client().scheduler()), (value, out) -> out.put(value)));
        assertSame(await(pair.server().receive().next()).asByteArray(), bytes);
    }

    @Test
    void aMessageFollowsWhatItsEncoderSubscribed() {
        ConnectionFixture.Pair pair = fixture.pair();
        Connection client = pair.client();
        for (Scheduler emitter : emitters(client)) {
            await(client.send(Flux.just(1, 3, 5).subscribeOn(emitter), (i, out) -> {
                client.send(numbered(i - 1)).subscribe();
                number(i, out);
            }));
            assertThat(take(pair.server(), 6)).isEqualTo(strings(0, 6));
        }
    }

    @Test
    void anEncoderThatEmitsIntoItsOwnStreamFailsItAndSpoilsNoMessage() {
        ConnectionFixture.Pair pair = fixture.pair();
        Sinks.Many<String> values = Sinks.many().multicast().directBestEffort();
        CompletableFuture<Void> sent = pair.client()
                .send(values.asFlux(), (text, out) -> {
                    out.put(text.getBytes(ISO_8859_1));
                    if (text.equals("outer")) {
                        values.tryEmitNext("a longer one inside");
                    }
                })
                .toFuture();
        values.tryEmitNext("first").orThrow();
        values.tryEmitNext("outer").orThrow();
        assertThat(failure(InvalidStateException.class, sent)).hasMessageContaining("its own stream");
        await(pair.client().shutdownOutput());
        assertThat(await(pair.server().receive().map(Message::asString).collectList()))
                .isIn(List.of("first"), List.of("first", "outer"));
    }

    @Test
    void aShortMessageDoesNotLetManyLongOnesPileUp() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        byte[] chunk = new byte[100_000];
        Disposable sending = pair.client()
                .send(Flux.range(0, 100), (i, out) -> out.put(chunk, 0, i == 0 ? 4 : chunk.length))
                .subscribe();
        fixture.settle(pair);
        assertThat(pair.client().pendingBytes()).isBetween(1L, 2L * chunk.length);
        sending.dispose();
    }
}
