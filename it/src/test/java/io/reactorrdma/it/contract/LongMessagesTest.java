package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Subscription;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Long messages from slices, which go through the peer's write ring where the transport allows. */
class LongMessagesTest extends Contract {
    private static final int[] LENGTHS = {
        65_471, 65_472, 1 << 20, 300_000, 7, 900_000, (1 << 20) + 100, 700_000, 2_500_000
    };

    private Message message(Region source, int number) {
        return Message.of(source.slice(number, LENGTHS[number % LENGTHS.length]));
    }

    private boolean hasWriteRing(long allocatedBefore) {
        return fixture.meter("rdma.memory.allocated") == allocatedBefore + (2 << 20);
    }

    /** Makes the server offer its write ring, and returns whether it has. */
    private boolean warmUp(ConnectionFixture.Pair pair, Region source) {
        long before = fixture.meter("rdma.memory.allocated");
        await(pair.client().send(message(source, 6)).and(pair.server().receive().next()));
        boolean expected = (setup == Setup.ONE_POLLER || setup == Setup.TWO_POLLERS)
                && (!TestTransport.hasTls() || TestTransport.transport() == Transport.SHM)
                && Set.of("", "tcp").contains(TestTransport.provider());
        if (expected) {
            eventually("there is a write ring", () -> hasWriteRing(before));
        }
        return expected;
    }

    @Test
    void everyLengthArrivesWholeAndInOrderWhetherItIsWantedAtOnceOrWaits() {
        ConnectionFixture.Pair pair = fixture.pair();
        Region source = fixture.region(fixture.clientSide, pattern(1, 2_600_000));
        warmUp(pair, source);
        int count = 2 * LENGTHS.length;
        CompletableFuture<Void> sent = pair.client()
                .send(Flux.range(0, count).map(i -> message(source, i)))
                .toFuture();

        AtomicInteger lent = new AtomicInteger();
        assertThat(await(pair.server()
                        .receive(slice -> slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN)
                                .equals(message(source, lent.getAndIncrement()).asByteBuffer()))
                        .take(LENGTHS.length)
                        .collectList()))
                .containsOnly(true);
        for (int i = LENGTHS.length; i < count; i++) {
            fixture.settle(pair);
            assertSame(
                    await(pair.server().receive().take(1).single()).asByteArray(),
                    message(source, i).asByteArray());
        }
        await(sent);
    }

    @Test
    void aWriteRingLendsWithNoCopyTakesNoGrantOfTheUsersAndGoesWhenTheConnectionIsQuiet() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().maxGrants(1), fixture.client());
        Region source = fixture.region(fixture.clientSide, pattern(2, 1_100_000));
        await(pair.server().expose(fixture.region(fixture.serverSide, 0), Access.READ));
        long before = fixture.meter("rdma.memory.allocated");
        if (!warmUp(pair, source)) {
            await(pair.client().close());
            return;
        }
        // What is put together from parts is on the heap.
        Mono<Boolean> lentInPlace = pair.server()
                .receive(slice -> slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN).isDirect())
                .next()
                .zipWith(pair.client().send(message(source, 6)).thenReturn(true), (direct, sent) -> direct);
        eventually("a message is lent where it landed", () -> await(lentInPlace));

        eventually("the write ring has gone", () -> fixture.meter("rdma.memory.allocated") == before);
        eventually("the next one is used", () -> await(lentInPlace));
    }

    @Test
    void aDecoderIsLentAMessageOfManyPartsWhereItLandedAndOneThatStallsThereIsNotLost() {
        ConnectionFixture.Pair pair = fixture.pair();
        Region source = fixture.region(fixture.clientSide, pattern(3, 2_600_000));
        long before = fixture.meter("rdma.memory.allocated");
        if (!warmUp(pair, source)) {
            await(pair.client().close());
            return;
        }
        Message message = message(source, 8);
        // Other bytes, which no array that is used again can hold already.
        Message stalling = message(source, 8 + LENGTHS.length);
        AtomicReference<Message> expected = new AtomicReference<>(message);
        Flux<String> places = pair.server().receive(slice -> {
            ByteBuffer lent = slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN);
            return (lent.equals(expected.get().asByteBuffer()) ? "whole" : "wrong")
                    + (lent.isDirect() ? " in place" : " on the heap");
        });
        List<String> seen = new CopyOnWriteArrayList<>();
        CompletableFuture<Subscription> subscribed = new CompletableFuture<>();
        places.subscribe(seen::add, error -> {}, () -> {}, subscribed::complete);
        Subscription taker = await(subscribed);
        AtomicInteger taken = new AtomicInteger();
        eventually("the ring has grown", () -> {
            int count = taken.incrementAndGet();
            taker.request(1);
            await(pair.client().send(message));
            eventually("it has come", () -> seen.size() == count);
            return seen.get(count - 1).endsWith("in place");
        });

        expected.set(stalling);
        CompletableFuture<Void> stalled = pair.client().send(stalling).toFuture();
        eventually("the write ring has gone", () -> fixture.meter("rdma.memory.allocated") == before);
        taker.request(1);
        await(stalled);
        eventually("it has come", () -> seen.size() > taken.get());
        assertThat(seen).allMatch(place -> place.startsWith("whole")).endsWith("whole on the heap");
    }

    @Test
    void aMessageThatIsCancelledInTheWriteRingLeavesItsRoomToTheNext() {
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server().receiveWindow(16 << 20), fixture.client().queueDepth(1));
        Connection client = pair.client();
        Region source = fixture.region(fixture.clientSide, 4 << 20);
        if (!warmUp(pair, source)) {
            await(client.close());
            return;
        }
        pair.server().receive(Slice::length).onErrorComplete().subscribe();
        SplittableRandom random = new SplittableRandom(Checks.SEED);
        for (int round = 0; round < Checks.endurance(60); round++) {
            Message next = Message.of(source.slice(0, (3 << 20) + random.nextInt(1 << 20)));
            Mono<Void> iterations = Mono.empty()
                    .subscribeOn(client.scheduler())
                    .repeat(random.nextInt(10))
                    .then();
            await(client.send(Message.of(source))
                    .takeUntilOther(iterations)
                    .and(client.send(next))
                    .subscribeOn(client.scheduler()));
        }
    }
}
