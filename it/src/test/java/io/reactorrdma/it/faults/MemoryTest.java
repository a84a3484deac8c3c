package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Memory that is large, or is taken away under traffic. */
class MemoryTest extends Fault {
    private static final int LONG = 64 << 20;

    @Test
    void aLargeRegionAsksForHugePages() throws IOException {
        Prerequisites.machineWith(
                "transparent huge pages", Files.exists(Path.of("/sys/kernel/mm/transparent_hugepage")));
        fixture.region(fixture.serverSide, 6 << 20);

        assertThat(Files.readString(Path.of("/proc/self/smaps")).split("(?<=VmFlags:.{0,99}\n)"))
                .filteredOn(mapping -> mapping.matches("(?s).*reactor-rdma-region.*Size: +6144 kB.*"))
                .isNotEmpty()
                .allMatch(mapping -> mapping.contains(" hg"));
    }

    @Test
    @Tag("heavy")
    void aRegionOfFiveGibibytesIsReachedAcrossEveryBoundaryAndNoFurther() throws IOException {
        long available = Long.parseLong(
                Files.readString(Path.of("/proc/meminfo")).replaceAll("(?s).*MemAvailable: *(\\d+).*", "$1"));
        Prerequisites.require("a region of 5 GiB", available > 5_600_000, "only " + available + " KiB are available");
        // Soft-RoCE registers no more than 1 GiB, so there the owner's poller must do it all.
        boolean soft = TestTransport.transport() == Transport.VERBS && Boolean.getBoolean("it.guest");
        try (ConnectionFixture ends = new ConnectionFixture(soft ? Setup.NO_WINDOWS : Setup.TWO_POLLERS)) {
            reachAcross(ends.share(ends.pair(), 5L << 30));
        }
    }

    private static void reachAcross(ConnectionFixture.Shared shared) {
        long length = shared.region().length();
        RemoteRegion remote = shared.remote();
        for (long boundary : new long[] {1L << 30, 1L << 31, 1L << 32, length - 5000}) {
            byte[] data = pattern(boundary, 10_000);
            await(remote.write(boundary - 5000, ByteBuffer.wrap(data)).then(remote.flush(Flush.VISIBLE)));

            assertSame(bytesOf(shared.region().slice(boundary - 5000, 10_000)), data);
            assertSame(await(remote.read(boundary - 5000, 10_000)).array(), data);
            long word = shared.region().getLong(boundary);
            assertThat(await(remote.fetchAndAdd(boundary, 1))).isEqualTo(word);
            assertThat(shared.region().getLong(boundary)).isEqualTo(word + 1);
        }
        assertThat(bytesOf(shared.region().slice(0, 10_000))).containsOnly(0);

        for (long offset : new long[] {-1, Long.MIN_VALUE, length - 7, Long.MAX_VALUE - 3, (1L << 33) + 8}) {
            assertThat(failure(AccessException.class, remote.read(offset, 8)))
                    .hasMessageContainingAll("offset " + offset, Long.toString(length));
            failure(AccessException.class, remote.write(offset, ByteBuffer.allocate(8)));
            failure(AccessException.class, remote.fetchAndAdd(offset, 1));
        }
        failure(AccessException.class, remote.read(8, -1));
        failure(AccessException.class, remote.flush(8, Long.MAX_VALUE, Flush.VISIBLE));
        await(remote.read(length - 8, 8));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void noByteLandsAfterARevokeOrACloseUnderWritesOf64Mebibytes(boolean revokes) {
        ConnectionFixture.Pair pair = fixture.pair();
        ByteBuffer kept = ByteBuffer.allocateDirect(LONG);
        // Closing frees memory of the library's own, so only a wrapped buffer can be looked at afterwards.
        Region target =
                revokes ? fixture.region(fixture.serverSide, LONG) : fixture.keepRegion(fixture.serverSide.wrap(kept));
        ByteBuffer view = revokes ? target.asByteBuffer() : kept;
        ConnectionFixture.Shared shared = fixture.share(pair, target, Access.WRITE);
        Region source = fixture.region(fixture.clientSide, pattern(1, LONG));
        RecordingSubscriber<Void> writes = RecordingSubscriber.of(
                Flux.range(0, 2).flatMap(i -> shared.remote().write(0, source).repeat()));
        eventually("bytes land", () -> target.getLongAcquire(1 << 20) != 0);

        await(
                revokes
                        ? shared.grant().revoke()
                        : Mono.fromRunnable(target::close).then(target.idle()));
        ByteBuffer zeros = ByteBuffer.allocate(LONG);
        view.put(0, zeros, 0, LONG);

        // Closing a wrapped buffer does not wait long for a device.
        assertThat(writes.await().error())
                .isInstanceOf(
                        revokes || TestTransport.transport() == Transport.SHM
                                ? AccessException.class
                                : RdmaException.class);
        await(source.idle());
        Checks.awaitIteration(pair.server().scheduler());
        assertThat(view.mismatch(zeros)).as("a byte that landed").isEqualTo(-1);
    }

    @Test
    void aReadCancelledInFlightAndForgottenStraysIntoNoNewMemory() {
        int length = 4 << 20;
        ConnectionFixture.Pair pair = fixture.pair();
        // Wrapped, so that on shm too the bytes come from the owner's poller.
        Region source = fixture.keepRegion(
                fixture.serverSide.wrap(ByteBuffer.allocateDirect(length).put(0, pattern(1, length))));
        RemoteRegion remote = fixture.share(pair, source, Access.READ).remote();
        Runnable resumeOwner = fixture.pause(pair.server().scheduler());
        WeakReference<ByteBuffer> forgotten = startAndForget(pair.client(), remote, length);

        List<ByteBuffer> fresh = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            System.gc();
            fresh.add(ByteBuffer.allocateDirect(length));
            fresh.add(fixture.region(fixture.clientSide, length).asByteBuffer());
        }
        resumeOwner.run();
        await(remote.read(0, 1).onErrorComplete(ConnectionClosedException.class));
        assertThat(fresh)
                .allSatisfy(buffer ->
                        assertThat(buffer.mismatch(ByteBuffer.allocate(length))).isEqualTo(-1));
        eventually("the buffer is let go", () -> {
            System.gc();
            return forgotten.get() == null;
        });
    }

    private WeakReference<ByteBuffer> startAndForget(Connection connection, RemoteRegion remote, int length) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(length);
        try (Region target = fixture.clientSide.wrap(buffer)) {
            Disposable read = remote.read(0, target).subscribe();
            eventually(
                    "it is registered",
                    () -> TestTransport.transport() != Transport.VERBS
                            || fixture.meter("rdma.memory.registered") > 2L * length);
            Checks.awaitIteration(connection.scheduler());
            read.dispose();
        }
        return new WeakReference<>(buffer);
    }

    @Test
    void timeoutTakePublishOnAndDisposeRaceWithDeliveryAndChangeNoByte() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().receiveWindow(64 << 10), fixture.client());
        RecordingSubscriber<Void> sent = RecordingSubscriber.of(pair.client()
                .send(Flux.range(0, Integer.MAX_VALUE)
                        .map(i -> Message.of(pattern(i, i % 9 * 700)).withImmediate(i))));
        Queue<Message> kept = new ConcurrentLinkedQueue<>();
        SplittableRandom random = new SplittableRandom(6);
        Scheduler other = fixture.keep(Schedulers.newSingle("other"));
        for (int round = 0; round < 400; round++) {
            Flux<Message> messages = pair.server().receive().doOnNext(kept::add).take(40);
            Flux<Message> raced =
                    switch (round % 4) {
                        case 0 -> messages.timeout(Duration.ofNanos(random.nextInt(1, 300_000)), Flux.empty());
                        case 1 -> messages.take(random.nextInt(1, 5), false);
                        case 2 -> messages.publishOn(other, 4).take(random.nextInt(1, 9));
                        default -> messages.takeUntilOther(Mono.just(0).subscribeOn(other));
                    };
            await(raced.then()
                    .then(Mono.just(0).subscribeOn(other))
                    .then(Mono.just(0).subscribeOn(pair.server().scheduler())));
        }
        pair.server()
                .receive()
                .doOnNext(kept::add)
                .publishOn(other)
                .doOnNext(m -> pair.server().dispose())
                .onErrorComplete()
                .subscribe();

        assertThat(sent.await().error()).isInstanceOf(ConnectionClosedException.class);
        assertThat(kept.stream()
                        .map(message -> message.immediate().orElseThrow())
                        .toList())
                .hasSizeGreaterThan(200)
                .isSorted()
                .doesNotHaveDuplicates();
        kept.forEach(message -> {
            int number = message.immediate().orElseThrow();
            assertSame(message.asByteArray(), pattern(number, number % 9 * 700));
        });
    }

    @Test
    void aForgottenRegionIsLoggedAndFreedOnceNoViewOrGrantIsLeft() {
        try (Log.Copy log = Log.copy()) {
            ConnectionFixture.Pair pair = fixture.pair();
            ByteBuffer[] view = {
                fixture.serverSide.allocate(12_345).asByteBuffer().putLong(0, 7)
            };
            pair.server()
                    .expose("kept", fixture.serverSide.allocate(4321), Access.READ)
                    .subscribe();
            fixture.serverSide.pool(6400);

            collectUntil(() -> log.complaints().contains("6400 bytes was never closed"));
            assertThat(view[0].getLong(0)).isEqualTo(7);
            await(pair.client().remoteRegion("kept").flatMap(remote -> remote.read(0, 8)));
            assertThat(log.complaints()).doesNotContain("12345 bytes", "4321 bytes");

            view[0] = null;
            collectUntil(() -> fixture.meter("rdma.memory.allocated") == 4321);
            pair.server().dispose();
            collectUntil(() -> fixture.meter("rdma.memory.allocated") == 0);
        }
    }

    private static void collectUntil(BooleanSupplier condition) {
        eventually("it is collected", () -> {
            System.gc();
            return condition.getAsBoolean();
        });
    }
}
