package io.reactorrdma.it.scenarios;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.lang.annotation.Target;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Reliable queue pairs, after rdma-core's tests of its extended posting interface. */
@Tag("endpoints")
class QueuePairTest extends Scenario {
    private static final int LENGTH = 1000;

    private final Ends ends = connected();
    private final Endpoint client = ends.client();
    private final Region local = region(LENGTH);

    @Test
    void sendAndSendWithImmediateArrive() {
        Region inbox = region(LENGTH);
        for (int round = 0; round < 2 * ROUNDS; round++) {
            CompletableFuture<Completion> received =
                    ends.server().receive(inbox).toFuture();
            local.put(0, pattern(round, LENGTH));
            await(round % 2 == 0 ? client.send(local) : client.sendWithImmediate(local, ~round));

            assertThat(await(received).immediate().stream()).isEqualTo(round % 2 == 0 ? List.of() : List.of(~round));
            assertThat(await(received).endpoint()).containsSame(ends.server());
            assertThat(bytesOf(inbox)).isEqualTo(pattern(round, LENGTH));
        }
    }

    @Test
    void writeAndReadMatch() {
        Target target = target(ends, LENGTH);
        Region back = region(LENGTH);
        for (int round = 0; round < ROUNDS; round++) {
            local.put(0, pattern(round, LENGTH));
            await(client.write(target.address(), target.key(), local)
                    .then(client.read(target.address(), target.key(), back)));

            assertThat(bytesOf(target.memory()))
                    .isEqualTo(pattern(round, LENGTH))
                    .isEqualTo(bytesOf(back));
        }
    }

    @Test
    void theImmediateOfAWriteIsSeenAfterItsBytes() {
        Target target = target(ends, LENGTH);
        boolean present = has(ends, Verb.WRITE_WITH_IMMEDIATE, client.writeWithImmediate(0, 0, local, 0));
        for (int round = 0; present && round < ROUNDS; round++) {
            CompletableFuture<byte[]> seen = ends.server()
                    .receive(List.of())
                    .filter(Completion::isRemoteWrite)
                    .map(done ->
                            bytesOf(target.memory().slice(0, done.immediate().orElseThrow())))
                    .toFuture();
            local.put(0, pattern(round, LENGTH));
            await(client.writeWithImmediate(target.address(), target.key(), local, LENGTH));

            assertThat(await(seen)).isEqualTo(pattern(round, LENGTH));
        }
    }

    @Test
    void zeroLengthWriteReadAndSendSucceedAndChangeNothing() {
        Target target = target(ends, fixture.region(fixture.serverSide, pattern(1, 8)), Access.READ, Access.WRITE);
        CompletableFuture<Completion> received = ends.server().receive(local).toFuture();

        await(client.batch()
                .write(target.address(), target.key(), local.slice(0, 0))
                .read(target.address(), target.key(), local.slice(0, 0))
                .write(target.address(), target.key())
                .send()
                .execute());

        assertThat(await(received).length()).isZero();
        assertThat(bytesOf(target.memory())).isEqualTo(pattern(1, 8));
        assertThat(bytesOf(local)).containsOnly(0);
    }

    @Test
    void compareAndSwapHitsAndMissesAndFetchAndAddAdds() {
        if (!has(ends, Verb.FETCH_AND_ADD, client.fetchAndAdd(0, 0, 1))) {
            return;
        }
        Region.Atomics kind = TestTransport.transport() == Transport.VERBS ? Region.Atomics.DEVICE : Region.Atomics.CPU;
        Target word = target(ends, fixture.keepRegion(fixture.serverSide.allocate(8, kind)), Access.ATOMIC);
        for (long round = 0, value = 0; round < ROUNDS; round++) {
            long next = 0x0102030405060708L * (round + 1);
            assertThat(await(client.batch()
                            .compareAndSwap(word.address(), word.key(), value, next)
                            .compareAndSwap(word.address(), word.key(), ~next, 0)
                            .fetchAndAdd(word.address(), word.key(), round)
                            .execute()))
                    .containsExactly(value, next, next);
            value = next + round;
            assertThat(word.memory().getLongAcquire(0)).isEqualTo(value);
        }
    }

    @Test
    void aReaderSeesOnlyOldOrNewOfAnAtomicWrite() {
        Target word = target(ends, 8);
        if (!has(ends, Verb.ATOMIC_WRITE, client.atomicWrite(0, 0, 1))) {
            return;
        }
        CompletableFuture<Void> written = Flux.range(1, ROUNDS)
                .concatMap(i -> client.atomicWrite(word.address(), word.key(), 0x0101010101010101L * i))
                .then()
                .toFuture();
        while (!written.isDone()) {
            long seen = word.memory().getLongAcquire(0);
            assertThat(seen).isEqualTo(0x0101010101010101L * (seen & 0xff));
        }
        await(written);
        assertThat(word.memory().getByte(0)).isEqualTo((byte) ROUNDS);
    }

    @Test
    void aWriteIsFlushedByRangeAndByWholeRegion() {
        Target target = target(ends, LENGTH);
        boolean present = has(ends, Verb.FLUSH, client.flush(0, 0, 1, Flush.VISIBLE));
        for (int round = 0; present && round < ROUNDS; round++) {
            local.put(0, pattern(round, LENGTH));
            Endpoint.Batch write = client.batch().write(target.address() + 10, target.key(), local.slice(0, 100));
            Endpoint.Batch flushed = round % 2 == 0
                    ? write.flush(target.address(), target.key(), Flush.VISIBLE)
                    : write.flush(target.address() + 10, target.key(), 100, Flush.VISIBLE);
            await(flushed.execute());

            assertThat(bytesOf(target.memory().slice(10, 100))).isEqualTo(bytesOf(local.slice(0, 100)));
        }
    }

    @Test
    void aPersistentFlushOnARegionGrantedOnlyGlobalFlushIsAnAccessError() {
        Target target = target(ends, LENGTH);
        Mono<Void> flush = client.flush(target.address(), target.key(), LENGTH, Flush.DURABLE);
        if (has(ends, Verb.FLUSH, flush)) {
            failure(AccessException.class, flush);
        }
    }

    @Test
    void aWriteThroughAWindowWithoutTheRightIsAnAccessError() {
        Target target = target(ends, region(LENGTH), Access.READ);
        local.putLong(0, 1);

        assertThat(failure(RdmaException.class, client.write(target.address(), target.key(), local)))
                .isInstanceOfAny(
                        AccessException.class,
                        TestTransport.transport() == Transport.FABRIC
                                ? ConnectionClosedException.class
                                : AccessException.class);

        assertThat(target.memory().getLong(0)).isZero();
    }

    @Test
    void postingBeforeConnectingOrAfterTheEndIsAnInvalidState() {
        Endpoint fresh = fixture.keep(await(fixture.client().endpoint(client.remoteAddress())));
        CompletableFuture<Completion> early = fresh.receive(local).toFuture();
        failure(InvalidStateException.class, fresh.send(local));
        assertThat(early).isNotDone();

        client.dispose();
        await(ends.server().onDispose());

        for (Endpoint ended : List.of(client, ends.server())) {
            failure(InvalidStateException.class, ended.send(local));
            failure(InvalidStateException.class, ended.receive(local));
        }
    }

    @Test
    void moreReceivesThanTheQueueHoldsAreRefusedAndThosePostedStillWork() {
        Ends small = connected(fixture.server().queueDepth(4), fixture.client());
        CompletableFuture<Long> posted = Flux.range(0, 4)
                .flatMap(i -> small.server().receive(local))
                .count()
                .toFuture();

        assertThat(failure(LimitException.class, small.server().receive(local))).hasMessageContaining("full");

        await(small.client().send(region(8)).repeat(3).then());
        assertThat(await(posted)).isEqualTo(4);
    }

    @Test
    void aScatterListLongerThanTheEndpointAllowsIsAnInvalidArgument() {
        List<Slice> tooMany = Collections.nCopies(client.maxSegments() + 1, local.slice(0, 1));

        failure(InvalidArgumentException.class, client.receive(tooMany));
        failure(
                InvalidArgumentException.class,
                client.batch().send(local).send(tooMany.toArray(Slice[]::new)).execute());

        assertThat(fixture.meter("rdma.operations", "operation", "send")).isZero();
    }

    /** Returns slices that cover a region back to front, in parts of different lengths. */
    private Slice[] parts(Region region) {
        int count = client.maxSegments();
        return IntStream.range(0, count)
                .map(i -> count - 1 - i)
                .mapToObj(i -> region.slice(7L * i * i, i == count - 1 ? LENGTH - 7L * i * i : 14L * i + 7))
                .toArray(Slice[]::new);
    }

    @Test
    void sendsWritesReadsAndReceivesGatherAndScatter() {
        Target target = target(ends, LENGTH);
        Region inbox = region(LENGTH);
        Region back = region(LENGTH);
        Slice[] source = parts(local);
        for (int round = 0; round < ROUNDS; round++) {
            local.put(0, pattern(round, LENGTH));
            CompletableFuture<Completion> received =
                    ends.server().receive(List.of(parts(inbox))).toFuture();

            await(client.batch()
                    .send(source)
                    .write(target.address(), target.key(), source)
                    .read(target.address(), target.key(), parts(back))
                    .fenced()
                    .execute());

            assertThat(await(received).length()).isEqualTo(LENGTH);
            assertThat(bytesOf(inbox)).isEqualTo(pattern(round, LENGTH)).isEqualTo(bytesOf(back));
            assertThat(bytesOf(target.memory())).startsWith(bytesOf(source[0]));
        }
    }

    @Test
    void aFencedWriteSendsWhatTheReadBeforeItBrought() {
        Target target = target(ends, 2 * LENGTH);
        for (int round = 0; round < ROUNDS; round++) {
            target.memory().put(0, pattern(round, LENGTH));

            await(client.batch()
                    .read(target.address(), target.key(), local)
                    .write(target.address() + LENGTH, target.key(), local)
                    .fenced()
                    .execute());

            assertThat(bytesOf(target.memory().slice(LENGTH, LENGTH))).isEqualTo(pattern(round, LENGTH));
        }
    }
}
