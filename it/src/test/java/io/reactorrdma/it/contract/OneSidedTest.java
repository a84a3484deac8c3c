package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.multiprocess.ServerProcess;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class OneSidedTest extends Contract {
    private static final long DISTINCT_BYTES = 0x0102030405060708L;
    private static final int OWNERS_BATCH = 10_000;

    @Test
    void writesAndReadsMoveEveryByteAndNoOther() {
        int size = 3 * Setup.SHORT_WINDOW;
        ConnectionFixture.Shared shared = fixture.share(fixture.pair(), size);
        Region local = fixture.region(fixture.clientSide, size);
        byte[] expected = new byte[size];
        SplittableRandom random = new SplittableRandom(1);
        for (int round = 0; round < ROUNDS; round++) {
            int length = random.nextInt(round % 25 < 2 ? size : 2000);
            int offset = random.nextInt(size - length + 1);
            byte[] data = pattern(round, length);
            System.arraycopy(data, 0, expected, offset, length);
            Slice slice = local.slice(size - length, length);
            if (round % 2 == 0) {
                slice.put(0, data);
                await(shared.remote().write(offset, slice));
                Checks.assertSame(await(shared.remote().read(offset, length)).array(), data);
            } else {
                await(shared.remote()
                        .write(offset, ByteBuffer.wrap(data))
                        .then(shared.remote().read(offset, slice)));
                Checks.assertSame(bytesOf(slice), data);
            }
        }
        Checks.assertSame(bytesOf(shared.region()), expected);
    }

    @Test
    void aLongWriteAndReadAreCutUpAndArriveWhole() {
        int size = (5 << 19) + 3;
        ConnectionFixture.Shared shared = fixture.share(fixture.pair(), size);
        Region local = fixture.region(fixture.clientSide, pattern(1, size));
        await(shared.remote().write(0, local).then(shared.remote().flush(Flush.VISIBLE)));
        Checks.assertSame(bytesOf(shared.region()), pattern(1, size));
        shared.region().put(0, pattern(2, size));
        await(shared.remote().read(0, local));
        Checks.assertSame(bytesOf(local), pattern(2, size));
    }

    @Test
    void emptyOperationsSucceedAndChangeNothing() {
        ConnectionFixture.Pair pair = fixture.pair();
        for (int length : new int[] {0, 16}) {
            ConnectionFixture.Shared shared =
                    fixture.share(pair, fixture.region(fixture.serverSide, pattern(3, length)), Access.values());
            RemoteRegion remote = shared.remote();
            Region empty = fixture.region(fixture.clientSide, 0);
            await(remote.write(length, empty).then(remote.read(0, empty)).then(remote.flush(Flush.VISIBLE)));
            await(remote.writeWithImmediate(0, empty, length));
            assertThat(await(remote.read(length, 0)).remaining()).isZero();
            assertThat(await(pair.server().notifications().next())).isEqualTo(length);
            assertThat(bytesOf(shared.region())).isEqualTo(pattern(3, length));
        }
    }

    @Test
    void immediatesArriveUnchanged() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 8).remote();
        List<Integer> values = List.of(0x80000000, 0x01020304, -1, 0);
        await(Flux.fromIterable(values)
                .concatMap(value -> remote.writeWithImmediate(0, ByteBuffer.allocate(8), value))
                .then());
        assertThat(await(pair.server().notifications().take(4).collectList())).isEqualTo(values);
    }

    @Test
    void atomicsReturnTheOldValueWithNoBytesSwapped() {
        ConnectionFixture.Shared shared = fixture.share(fixture.pair(), 16);
        RemoteRegion remote = shared.remote();
        await(remote.atomicWrite(8, DISTINCT_BYTES));
        assertThat(await(remote.fetchAndAdd(8, 0xff))).isEqualTo(DISTINCT_BYTES);
        assertThat(await(remote.compareAndSwap(8, DISTINCT_BYTES, 1))).isEqualTo(DISTINCT_BYTES + 0xff);
        assertThat(shared.region().getLongAcquire(8)).isEqualTo(DISTINCT_BYTES + 0xff);
        assertThat(await(remote.compareAndSwap(8, DISTINCT_BYTES + 0xff, -DISTINCT_BYTES)))
                .isEqualTo(DISTINCT_BYTES + 0xff);
        assertThat(shared.region().getLongAcquire(8)).isEqualTo(-DISTINCT_BYTES);
        assertThat(shared.region().getLong(0)).isZero();
    }

    @Test
    void atomicsOfSeveralPeersAndTheOwnerLoseNoUpdate() {
        Region counter = fixture.region(fixture.serverSide, 8);
        List<RemoteRegion> remotes = Stream.generate(() ->
                        fixture.share(fixture.pair(), counter, Access.ATOMIC).remote())
                .limit(2)
                .toList();
        CompletableFuture<Long> distinct = Flux.fromIterable(remotes)
                .flatMap(remote -> Flux.range(0, 300).flatMap(i -> remote.fetchAndAdd(0, 1), 16))
                .distinct()
                .count()
                .toFuture();
        long own = 0;
        for (; own < 50_000_000 && !distinct.isDone(); own += OWNERS_BATCH) {
            ServerProcess.run(() -> {
                for (int i = 0; i < OWNERS_BATCH; i++) {
                    counter.fetchAndAdd(0, 1);
                }
                return null;
            });
        }
        assertThat(await(distinct)).isEqualTo(600);
        assertThat(counter.getLongAcquire(0)).isEqualTo(600 + own);
    }

    @Test
    void aRegionForDeviceAtomicsUsesTheDevicesOrRefusesTheGrant() {
        ConnectionFixture.Pair pair = fixture.pair();
        Region region = fixture.keepRegion(fixture.serverSide.allocate(8, Region.Atomics.DEVICE));
        assertThatThrownBy(() -> region.fetchAndAdd(0, 1)).isInstanceOf(UnsupportedException.class);
        Capabilities can = pair.server().capabilities();
        if (TestTransport.transport() != Transport.VERBS
                || !can.isNative(Verb.FETCH_AND_ADD)
                || !can.isNative(Verb.EXPOSE)) {
            failure(UnsupportedException.class, pair.server().expose(region, Access.ATOMIC));
            assertThat(await(fixture.share(pair, region, Access.READ).remote().read(0, 8))
                            .getLong())
                    .isZero();
            return;
        }
        RemoteRegion remote = fixture.share(pair, region, Access.ATOMIC).remote();
        assertThat(await(remote.fetchAndAdd(0, DISTINCT_BYTES))).isZero();
        assertThat(await(remote.compareAndSwap(0, 1, 2))).isEqualTo(DISTINCT_BYTES);
        assertThat(await(remote.compareAndSwap(0, DISTINCT_BYTES, 9))).isEqualTo(DISTINCT_BYTES);
        assertThat(region.getLongAcquire(0)).isEqualTo(9);
        assertThat(fixture.meter("rdma.operations", "operation", "compare_and_swap", "method", "native"))
                .isEqualTo(2);
    }

    @Test
    void aReaderSeesOnlyWholeAtomicWrites() {
        ConnectionFixture.Shared shared = fixture.share(fixture.pair(), 8);
        CompletableFuture<Void> writes = Flux.range(0, 3 * ROUNDS)
                .flatMap(i -> shared.remote().atomicWrite(0, i % 2 == 0 ? 0 : -1))
                .then()
                .toFuture();
        Set<Long> seen = new HashSet<>();
        Region region = shared.region();
        for (int i = 0; i < 50_000_000 && !writes.isDone(); i += OWNERS_BATCH) {
            seen.addAll(ServerProcess.run(() -> Stream.generate(() -> region.getLongAcquire(0))
                    .limit(OWNERS_BATCH)
                    .collect(toSet())));
        }
        await(writes.thenCompose(done -> shared.remote().flush(Flush.VISIBLE).toFuture()));
        seen.add(region.getLongAcquire(0));
        assertThat(seen).isSubsetOf(0L, -1L).contains(-1L);
    }

    @Test
    void aVisibleFlushTakesTheBestMethodThatTheEndsAndTheGrantAllow() {
        ConnectionFixture.Pair pair = fixture.pair();
        Capabilities can = pair.client().capabilities();
        boolean windows = can.isNative(Verb.EXPOSE);
        for (Access[] rights : new Access[][] {{Access.READ, Access.WRITE}, {Access.WRITE}}) {
            String method = windows && can.isNative(Verb.FLUSH)
                    ? "native"
                    : windows && rights.length == 2 ? "read" : "supplied";
            long before = fixture.meter("rdma.operations", "operation", "flush", "method", method);
            int size = Setup.SHORT_WINDOW + 100;
            ConnectionFixture.Shared shared = fixture.share(pair, fixture.region(fixture.serverSide, size), rights);

            shared.remote().write(50, ByteBuffer.wrap(pattern(1, size - 50))).subscribe();
            await(shared.remote().flush(50, size - 50, Flush.VISIBLE));
            Checks.assertSame(bytesOf(shared.region().slice(50, size - 50)), pattern(1, size - 50));
            shared.remote().write(0, ByteBuffer.wrap(pattern(2, size))).subscribe();
            await(shared.remote().flush(Flush.VISIBLE));
            Checks.assertSame(bytesOf(shared.region()), pattern(2, size));

            assertThat(fixture.meter("rdma.operations", "operation", "flush", "method", method) - before)
                    .isEqualTo(2);
        }
    }

    @Test
    void aDurableFlushOfPlainMemoryIsRefused() {
        ConnectionFixture.Pair pair = fixture.pair();
        assertThat(failure(
                                UnsupportedException.class,
                                fixture.share(pair, 8).remote().flush(Flush.DURABLE))
                        .outcome())
                .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        assertStillWorks(pair);
    }

    @Test
    void wrappedBuffersWorkOnBothEndsAndAReadOnlyOneCanOnlyBeRead() {
        ConnectionFixture.Pair pair = fixture.pair();
        ByteBuffer owned = ByteBuffer.allocateDirect(40_008).position(8);
        await(pair.client().expose("owned", fixture.keepRegion(fixture.clientSide.wrap(owned)), Access.values()));
        RemoteRegion remote = await(pair.server().remoteRegion("owned"));
        ByteBuffer source = ByteBuffer.allocateDirect(40_000).put(0, pattern(4, 40_000));
        Region readOnly = fixture.keepRegion(fixture.serverSide.wrap(source.asReadOnlyBuffer()));
        await(remote.write(0, readOnly).then(remote.flush(Flush.VISIBLE)));
        assertThat(owned).isEqualTo(source);
        assertThat(await(remote.fetchAndAdd(0, 1)))
                .isEqualTo(source.order(LITTLE_ENDIAN).getLong(0));

        failure(InvalidStateException.class, remote.read(0, readOnly));
        failure(InvalidStateException.class, pair.server().expose(readOnly, Access.WRITE));
        await(pair.server().expose("constant", readOnly, Access.READ));
        ByteBuffer copy = await(pair.client().remoteRegion("constant").flatMap(r -> r.read(0, 40_000)));
        assertThat(copy).isEqualTo(source);
    }

    @Test
    void aBatchRunsInOrderAndEmitsTheOldValuesOfItsAtomics() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 64).remote();
        Region seen = fixture.region(fixture.clientSide, 8);
        Mono<List<Long>> batch = remote.batch()
                .write(0, ByteBuffer.allocate(8).order(LITTLE_ENDIAN).putLong(0, 40))
                .fetchAndAdd(0, 2)
                .read(0, seen)
                .write(8, seen)
                .flush(Flush.VISIBLE)
                .atomicWrite(0, 7)
                .compareAndSwap(8, 42, 43)
                .writeWithImmediate(16, seen, 9)
                .fetchAndAdd(0, 0)
                .execute();
        assertThat(await(batch)).containsExactly(40L, 42L, 7L);
        assertThat(await(pair.server().notifications().next())).isEqualTo(9);
        assertThat(failure(InvalidArgumentException.class, remote.batch().execute()))
                .hasMessageContaining("returns");
    }

    @Test
    void aBatchWithOneMistakeIsNotPostedAtAll() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 64);
        Region closed = fixture.region(fixture.clientSide, 8);
        closed.close();
        RemoteRegion.Batch start = shared.remote().batch().write(0, fixture.region(fixture.clientSide, pattern(1, 8)));
        failure(AccessException.class, start.fetchAndAdd(4, 1).execute());
        failure(InvalidStateException.class, start.write(8, closed).execute());
        assertThat(await(shared.remote().read(0, 8)).getLong()).isZero();
    }
}
