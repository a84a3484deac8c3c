package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

class OrderTest extends Contract {
    private static final int LONG_WRITE = 150_000;

    /** An operation on one word, and what it does to a model of that word. */
    private enum OnWord {
        WRITE,
        WRITE_WITH_IMMEDIATE,
        ATOMIC_WRITE,
        FETCH_AND_ADD,
        COMPARE_AND_SWAP,
        READ,
        FLUSH;

        /** Emits the word that it saw, or else the one that it expects to see. */
        Mono<Long> run(RemoteRegion remote, long offset, long before, long value) {
            ByteBuffer bytes = ByteBuffer.allocate(8).order(LITTLE_ENDIAN).putLong(0, value);
            return switch (this) {
                case WRITE -> remote.write(offset, bytes).thenReturn(before);
                case WRITE_WITH_IMMEDIATE ->
                    remote.writeWithImmediate(offset, bytes, 0).thenReturn(before);
                case ATOMIC_WRITE -> remote.atomicWrite(offset, value).thenReturn(before);
                case FETCH_AND_ADD -> remote.fetchAndAdd(offset, value - before);
                case COMPARE_AND_SWAP -> remote.compareAndSwap(offset, before, value);
                case READ -> remote.read(offset, 8).map(ByteBuffer::getLong);
                case FLUSH -> remote.flush(offset, 8, Flush.VISIBLE).thenReturn(before);
            };
        }
    }

    @Test
    void everyPairOfOperationsTakesEffectInOrderThoughTheOwnerIsLate() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 8L * OnWord.values().length * OnWord.values().length);
        // Requests then wait for the owner, while native operations could go on.
        Scheduler owner = pair.server().scheduler();
        fixture.keep(owner.schedulePeriodically(() -> LockSupport.parkNanos(1_000_000), 0, 2, TimeUnit.MILLISECONDS));

        long offset = 0;
        for (OnWord first : OnWord.values()) {
            for (OnWord second : OnWord.values()) {
                long middle = first.compareTo(OnWord.READ) < 0 ? 111 : 0;
                long last = second.compareTo(OnWord.READ) < 0 ? 2222 : middle;
                Mono<List<Long>> seen = Flux.mergeSequential(
                                first.run(shared.remote(), offset, 0, middle),
                                second.run(shared.remote(), offset, middle, last),
                                OnWord.READ.run(shared.remote(), offset, last, last))
                        .collectList();
                assertThat(await(seen.subscribeOn(pair.client().scheduler())))
                        .as("%s, then %s", first, second)
                        .containsExactly(0L, middle, last);
                offset += 8;
            }
        }
    }

    @Test
    void aWriteDoesNotPassALongReadBeforeIt() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(
                        pair, fixture.region(fixture.serverSide, pattern(1, LONG_WRITE)), Access.values())
                .remote();
        Region target = fixture.region(fixture.clientSide, LONG_WRITE);
        await(remote.batch()
                .read(0, target)
                .write(LONG_WRITE - 8, ByteBuffer.allocate(8))
                .execute());
        Checks.assertSame(bytesOf(target), pattern(1, LONG_WRITE));
    }

    @Test
    void neitherAMessageNorANotificationArrivesBeforeAnEarlierWritesBytes() {
        ConnectionFixture.Pair pair =
                fixture.pair(fixture.server(), fixture.client().queueDepth(1));
        ConnectionFixture.Shared shared = fixture.share(pair, LONG_WRITE);
        for (int round = 0; round < 6; round++) {
            Mono<?> signal = round % 2 == 0
                    ? pair.server().receive().next()
                    : pair.server().notifications().next();
            CompletableFuture<byte[]> atSignal =
                    signal.map(any -> bytesOf(shared.region())).toFuture();
            await(Mono.when(
                            shared.remote().write(0, ByteBuffer.wrap(pattern(round, LONG_WRITE))),
                            round % 2 == 0
                                    ? pair.client().send(Flux.just(Message.of("written")))
                                    : shared.remote().writeWithImmediate(0, ByteBuffer.wrap(pattern(round, 1)), 0))
                    .subscribeOn(pair.client().scheduler()));
            Checks.assertSame(await(atSignal), pattern(round, LONG_WRITE));
        }
    }

    @Test
    void anOperationOnThePollerDoesNotPassOneThatWasQueuedBeforeIt() {
        ConnectionFixture.Pair pair = fixture.pair();
        Runnable resume = fixture.pause(pair.client().scheduler());
        pair.client().scheduler().schedule(() -> pair.client().send(numbered(1)).subscribe());
        pair.client().send(numbered(0)).subscribe();
        resume.run();
        assertThat(take(pair.server(), 2)).containsExactly("0", "1");
    }

    @Test
    void anAtomicWriteQueuedBehindAFailedFlushFails() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared data = fixture.share(pair, 8);
        ConnectionFixture.Shared tail = fixture.share(pair, 8);
        // Out of notification credits, so that what follows stays queued.
        Flux.range(0, 1025)
                .flatMap(
                        i -> data.remote()
                                .writeWithImmediate(0, ByteBuffer.allocate(0), i)
                                .onErrorComplete(),
                        1025)
                .subscribe();
        CompletableFuture<Void> flush = data.remote().flush(Flush.VISIBLE).toFuture();
        CompletableFuture<Void> publish = tail.remote().atomicWrite(0, 1).toFuture();
        await(data.grant().revoke());

        failure(AccessException.class, flush);
        assertThat(failure(AccessException.class, publish).outcome()).isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        assertThat(await(tail.remote().read(0, 8)).getLong()).isZero();
    }

    @Test
    void anAtomicWriteRightBehindARefusedFlushFails() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 8).remote();
        Mono<Void> both = Mono.when(remote.flush(Flush.DURABLE).onErrorComplete(), remote.atomicWrite(0, 42));
        failure(AccessException.class, both.subscribeOn(pair.client().scheduler()));
        assertThat(await(remote.read(0, 8)).getLong()).isZero();
        assertThat(failure(AccessException.class, remote.atomicWrite(0, 42))).hasMessageContaining("plain memory");
        await(remote.flush(Flush.VISIBLE));
        failure(AccessException.class, remote.atomicWrite(0, 42));
    }

    @Test
    void atomicWritesFailUntilTheRangeOfAFailedFlushHasBeenFlushed() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 64).remote();
        RemoteRegion other = fixture.share(pair, 8).remote();
        failure(AccessException.class, remote.flush(32, 100, Flush.VISIBLE));

        assertThat(failure(AccessException.class, remote.atomicWrite(0, 1)).outcome())
                .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        await(other.atomicWrite(0, 1));
        await(remote.flush(32, 16, Flush.VISIBLE));
        failure(AccessException.class, remote.atomicWrite(0, 1));
        assertThat(await(remote.read(0, 8)).getLong()).isZero();

        await(remote.batch().flush(48, 16, Flush.VISIBLE).atomicWrite(0, 2).execute());
        await(remote.atomicWrite(0, 3));
    }

    @Test
    void aNotificationDoesNotPassAMessageThatHasCredit() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 8).remote();
        CompletableFuture<List<String>> arrivals = Flux.merge(
                        pair.server().receive().map(Message::asString),
                        pair.server().notifications().map(String::valueOf))
                .take(2)
                .collectList()
                .toFuture();
        await(Mono.when(pair.client().send(numbered(0)), remote.writeWithImmediate(0, ByteBuffer.allocate(8), 1))
                .subscribeOn(pair.client().scheduler()));
        assertThat(await(arrivals)).containsExactly("0", "1");
    }
}
