package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

class MessagesTest extends Contract {
    private static final int[] SIZES = {
        0,
        1,
        63,
        64,
        100,
        101,
        1011,
        1012,
        1013,
        2047,
        2048,
        32_767,
        32_768,
        65_523,
        65_524,
        65_525,
        200_000,
        (1 << 20) + 1
    };

    private Connection echoClient() {
        return fixture.connect(fixture.listen(fixture.server().handle(c -> c.send(c.receive()))));
    }

    @Test
    void messagesOfEverySizeComeBackWholeAndInOrder() {
        Connection client = echoClient();
        CompletableFuture<List<Message>> echoes =
                client.receive().take(2L * SIZES.length).collectList().toFuture();
        for (int size : SIZES) {
            client.send(Message.of(pattern(size, size))).subscribe();
            client.send(Message.of(fixture.region(fixture.clientSide, pattern(-size, size))))
                    .subscribe();
        }
        Iterator<Message> received = await(echoes).iterator();
        for (int size : SIZES) {
            Checks.assertSame(received.next().asByteArray(), pattern(size, size));
            Checks.assertSame(received.next().asByteArray(), pattern(-size, size));
        }
    }

    @Test
    void aBurstStraightAfterConnectingArrivesInOrder() {
        Connection client = echoClient();
        client.send(Flux.range(0, 3000).map(Contract::numbered)).subscribe();
        assertThat(take(client, 3000)).isEqualTo(strings(0, 3000));
    }

    @Test
    void aPublisherOnAnotherThreadKeepsItsOrder() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        CompletableFuture<Void> sent = pair.client()
                .send(Flux.range(0, 1000).map(Contract::numbered).publishOn(Schedulers.parallel(), 7))
                .toFuture();
        assertThat(take(pair.server(), 1000)).isEqualTo(strings(0, 1000));
        await(sent);
    }

    @Test
    void aShortStreamAndTheSendAfterItArriveInThatOrder() {
        ConnectionFixture.Pair pair = fixture.pair();
        Runnable resume = fixture.pause(pair.client().scheduler());
        pair.client().send(Flux.range(0, 5).map(Contract::numbered)).subscribe();
        pair.client().send(numbered(5)).subscribe();
        resume.run();
        assertThat(take(pair.server(), 6)).isEqualTo(strings(0, 6));
    }

    @Test
    void smallMessagesShareTransfers() {
        ConnectionFixture.Pair pair = fixture.pair();
        long before = fixture.meter("rdma.poller.completions");
        await(pair.client()
                .send(Flux.range(0, 5000).map(Contract::numbered))
                .subscribeOn(pair.client().scheduler()));
        assertThat(take(pair.server(), 5000)).hasSize(5000);
        assertThat(fixture.meter("rdma.poller.completions") - before).isLessThan(500);
    }

    @Test
    void immediatesArriveUnchangedAndTheirAbsenceShows() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client()
                .send(Flux.just(
                        Message.of("a").withImmediate(0x80000001),
                        Message.of("b"),
                        Message.of(new byte[5000]).withImmediate(0x01020304),
                        Message.of("").withImmediate(0))));
        assertThat(await(pair.server().receive().take(4).map(Message::immediate).collectList()))
                .containsExactly(
                        OptionalInt.of(0x80000001), OptionalInt.empty(), OptionalInt.of(0x01020304), OptionalInt.of(0));
    }

    @Test
    void theLowerLimitHoldsAndALongerMessageFailsAloneAtTheSender() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().maxMessageSize(10_000), fixture.client());
        assertThat(pair.client().maxMessageSize()).isEqualTo(10_000);
        Message tooLong = Message.of(new byte[10_001]);

        LimitException refusal = failure(LimitException.class, pair.client().send(tooLong));
        assertThat(refusal).hasMessageContainingAll("10001", "10000", "maxMessageSize");
        assertThat(refusal.outcome()).isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        assertThatThrownBy(() -> pair.client().trySend(tooLong)).isInstanceOf(LimitException.class);
        Flux<Message> stream = Flux.just(Message.of(new byte[10_000]), tooLong, Message.of("never"));
        assertThat(failure(LimitException.class, pair.client().send(stream)).outcome())
                .isEqualTo(RdmaException.Outcome.UNKNOWN);

        assertThat(await(pair.server().receive().next()).length()).isEqualTo(10_000);
        assertStillWorks(pair);
    }

    @Test
    void aPublisherThatFailsFailsItsSendAfterWhatItEmitted() {
        ConnectionFixture.Pair pair = fixture.pair();
        failure(
                IllegalStateException.class,
                pair.client().send(Flux.just(numbered(0)).concatWith(Mono.error(new IllegalStateException()))));
        assertThat(take(pair.server(), 1)).containsExactly("0");
        assertStillWorks(pair);
    }

    @Test
    void heapDataIsCopiedAndOneMessageCanGoToManyConnections() {
        byte[] bytes = pattern(1, 3000);
        Message message = Message.of(bytes);
        Arrays.fill(bytes, (byte) 0);
        for (ConnectionFixture.Pair pair : List.of(fixture.pair(), fixture.pair())) {
            await(pair.client().send(message));
            Checks.assertSame(await(pair.server().receive().next()).asByteArray(), pattern(1, 3000));
        }
    }

    @Test
    void aSliceIsFreeAgainWhenItsSendCompletes() {
        ConnectionFixture.Pair pair = fixture.pair();
        Region buffer = fixture.region(fixture.clientSide, 70_000);
        for (int round = 0; round < 10; round++) {
            buffer.put(0, pattern(round, 70_000));
            await(pair.client().send(Message.of(buffer)));
        }
        List<Message> received = await(pair.server().receive().take(10).collectList());
        for (int round = 0; round < 10; round++) {
            Checks.assertSame(received.get(round).asByteArray(), pattern(round, 70_000));
        }
    }

    @Test
    void aDecoderIsLentEveryByteWhetherTheMessageWaitedOrSpannedBuffers() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client().send(Message.of(pattern(7, 7))));
        fixture.settle(pair);
        CompletableFuture<List<byte[]>> decoded = pair.server()
                .receive(Checks::bytesOf)
                .take(SIZES.length + 1L)
                .collectList()
                .toFuture();
        await(pair.client().send(Flux.fromStream(Arrays.stream(SIZES).boxed()).map(n -> Message.of(pattern(n, n)))));
        for (byte[] bytes : await(decoded)) {
            Checks.assertSame(bytes, pattern(bytes.length, bytes.length));
        }
        assertThat(await(decoded).stream()
                        .skip(1)
                        .mapToInt(bytes -> bytes.length)
                        .toArray())
                .isEqualTo(SIZES);
    }

    @Test
    void aLentSliceIsReadOnlyAndInvalidAfterTheCall() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client().send(Flux.just(Message.of("first"), Message.of("second"), Message.of("third"))));
        List<Slice> kept = await(pair.server()
                .receive(slice -> List.of(slice, slice.slice(1, 2)))
                .next());
        for (Slice slice : kept) {
            assertThatThrownBy(() -> slice.getByte(0)).isInstanceOf(InvalidStateException.class);
            failure(
                    InvalidStateException.class,
                    Mono.fromSupplier(() -> slice.getByte(0))
                            .subscribeOn(pair.server().scheduler()));
            failure(InvalidArgumentException.class, pair.server().send(Message.of(slice)));
        }
        assertThat(await(pair.server()
                        .receive(slice -> catchThrowable(() -> slice.putByte(0, (byte) 1)))
                        .next()))
                .isInstanceOf(InvalidStateException.class);
        assertThat(await(pair.server()
                        .receive(slice ->
                                slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN).isReadOnly())
                        .next()))
                .isTrue();
    }

    @Test
    void aStreamThatFailsAfterItsFirstMessageIsNotSafeToRepeat() {
        Region closed = fixture.region(fixture.clientSide, 8);
        closed.close();
        Mono<Void> stream = fixture.pair().client().send(Flux.just(numbered(0), Message.of(closed)));
        assertThat(failure(InvalidStateException.class, stream).outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
    }

    @Test
    void aDecoderHasNoBufferWhoseOrderOrLifeIsASurprise() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.server()
                .send(Flux.just(Message.of(ByteBuffer.allocate(4).putInt(0, 1))).repeat(3)));
        Connection client = pair.client();

        assertThat(failure(
                        UnsupportedException.class,
                        client.receive(Slice::asByteBuffer).next()))
                .hasMessageContainingAll("copyToByteBuffer", "viewAsByteBuffer");
        assertThat(await(client.receive(slice -> slice.copyToByteBuffer(ByteOrder.BIG_ENDIAN))
                                .next())
                        .getInt())
                .isEqualTo(1);
        assertThat(await(client.receive(slice ->
                                slice.viewAsByteBuffer(ByteOrder.LITTLE_ENDIAN).getInt())
                        .next()))
                .isEqualTo(1 << 24);
        assertThat(await(client.receive(slice -> slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN))
                                .next())
                        .limit())
                .isZero();
    }
}
