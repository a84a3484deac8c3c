package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.connection.FlushMethod;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RecordingBackend;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Durable flushes of a {@code file} region. */
class DurableTest extends Contract {
    private static final int LENGTH = 150_000;
    private static final int EIO = -5;

    @TempDir
    Path folder;

    private ConnectionFixture.Pair pair;
    private Region region;
    private RecordingBackend probe;

    private RemoteRegion shareFile() {
        pair = fixture.pair();
        region = fixture.serverSide.file(folder.resolve("file"), LENGTH);
        probe = RecordingBackend.on(region);
        fixture.keep(() -> probe.release(0));
        fixture.keepRegion(region);
        return fixture.share(pair, region, Access.values()).remote();
    }

    private byte[] onDisk() throws IOException {
        return Files.readAllBytes(folder.resolve("file"));
    }

    @Test
    void aFlushCompletesOnlyAfterItsRangeIsSyncedAndTheAtomicWriteBehindItWaits() throws IOException {
        RemoteRegion remote = shareFile();
        assertThat(remote.flushMethod(Flush.DURABLE)).hasValue(FlushMethod.SUPPLIED);
        probe.hold();

        remote.write(1000, ByteBuffer.wrap(pattern(1, 100_000))).subscribe();
        CompletableFuture<Void> flushed =
                remote.flush(1000, 100_000, Flush.DURABLE).toFuture();
        CompletableFuture<Void> announced = remote.atomicWrite(0, 7).toFuture();
        probe.awaitSync();
        fixture.settle(pair);

        assertThat(flushed).isNotDone();
        assertThat(region.getLongAcquire(0)).isZero();
        probe.release(0);
        await(flushed);
        await(announced);
        assertThat(probe.steps).containsExactly("write 1000 100000", "sync");
        Checks.assertSame(Arrays.copyOfRange(onDisk(), 1000, 101_000), pattern(1, 100_000));
        assertThat(onDisk()[0]).isZero();
        await(remote.flush(Flush.DURABLE));
        assertThat(onDisk()[0]).isEqualTo((byte) 7);
        assertThat(fixture.meter("rdma.flushes.durable", "method", "supplied")).isEqualTo(2);
    }

    @Test
    void flushesThatComeDuringASyncShareTheNextAndHoldUpNoWrite() throws IOException {
        RemoteRegion remote = shareFile();
        ConnectionFixture.Pair second = fixture.pair();
        RemoteRegion other = fixture.share(second, region, Access.WRITE).remote();
        probe.hold();
        CompletableFuture<Void> first = remote.flush(0, 8, Flush.DURABLE).toFuture();
        probe.awaitSync();

        CompletableFuture<Void> rest = Flux.range(0, 20)
                .flatMap(i -> {
                    RemoteRegion through = i % 2 == 0 ? remote : other;
                    through.write(100 + i, ByteBuffer.wrap(new byte[] {1})).subscribe();
                    return through.flush(100 + i, 1, Flush.DURABLE);
                })
                .then()
                .toFuture();
        await(Mono.when(remote.write(200, ByteBuffer.allocate(1)), other.write(200, ByteBuffer.allocate(1))));
        fixture.settle(pair);
        fixture.settle(second);
        probe.release(0);

        await(first);
        await(rest);
        assertThat(probe.steps).containsExactly("write 0 8", "sync", "write 100 20", "sync");
        assertThat(Arrays.copyOfRange(onDisk(), 100, 120)).containsOnly(1);
        assertThat(fixture.meter("rdma.memory.syncs")).isEqualTo(2);
    }

    @Test
    void aSyncThatFailsFailsItsFlushAndAllWritesAndFlushesAfterIt() {
        RemoteRegion remote = shareFile();
        ConnectionFixture.Pair second = fixture.pair();
        RemoteRegion other = fixture.share(second, region, Access.values()).remote();
        probe.hold();
        CompletableFuture<Void> flushed = remote.flush(Flush.DURABLE).toFuture();
        CompletableFuture<Void> announced = remote.atomicWrite(0, 7).toFuture();
        probe.awaitSync();

        probe.release(EIO);

        assertThat(failure(StorageException.class, flushed).outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
        assertThat(failure(RdmaException.class, announced).outcome()).isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        probe.hold();
        probe.release(0); // the disk would work again
        fixture.settle(second);
        for (RemoteRegion through : new RemoteRegion[] {remote, other}) {
            failure(StorageException.class, through.write(0, ByteBuffer.wrap(new byte[] {1})));
            failure(StorageException.class, through.fetchAndAdd(0, 1));
            assertThat(failure(StorageException.class, through.flush(Flush.DURABLE)))
                    .hasMessageContaining("Input/output error");
            assertThat(await(through.read(0, 8)).getLong()).isZero();
        }
        assertThatThrownBy(() -> region.putByte(0, (byte) 1)).isInstanceOf(StorageException.class);
        failure(StorageException.class, region.persist());
        failure(StorageException.class, pair.server().expose(region, Access.WRITE));
        assertStillWorks(pair);
        region.close();
        failure(StorageException.class, region.idle());
    }

    @Test
    void noCommitPassesOneThatWasCancelledAndThousandsCanFailTogether() {
        RemoteRegion remote = shareFile();
        IntFunction<Mono<?>> commit =
                i -> remote.batch().flush(8, 8, Flush.DURABLE).atomicWrite(0, i).execute();
        probe.hold();
        CompletableFuture<?> first = commit.apply(1).toFuture();
        CompletableFuture<?> second = commit.apply(2).toFuture();
        CompletableFuture<Long> refused = Flux.range(3, 3000)
                .flatMap(i -> commit.apply(i).thenReturn(false).onErrorReturn(AccessException.class, true), 3000)
                .filter(failed -> failed)
                .count()
                .toFuture();
        fixture.settle(pair);

        second.cancel(true);

        assertThat(await(refused)).isEqualTo(3000);
        probe.release(0);
        await(first);
        assertThat(region.getLongAcquire(0)).isEqualTo(1);

        failure(AccessException.class, remote.atomicWrite(0, 5));
        probe.hold();
        probe.release(0);
        await(commit.apply(5));
    }

    @Test
    void closingTheRegionOrTheConnectionDuringASyncLosesNothing() throws IOException {
        RemoteRegion remote = shareFile();
        await(remote.write(5, ByteBuffer.wrap(new byte[] {9})));
        probe.hold();
        CompletableFuture<Void> flushed = remote.flush(0, 1, Flush.DURABLE).toFuture();
        probe.awaitSync();

        pair.server().scheduler().schedule(region::close);
        pair.client().dispose();

        assertThat(failure(RdmaException.class, flushed).outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
        eventually("the server has seen the end", pair.server()::isDisposed);
        probe.release(0);
        await(Mono.fromRunnable(region::close).then(region.idle()));
        assertThat(onDisk()[5]).isEqualTo((byte) 9);
    }
}
