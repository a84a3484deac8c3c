package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import io.reactorrdma.testing.Unhurried;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class AccessTest extends Contract {
    private static void assertRefused(Mono<?> operation, String... words) {
        AccessException refusal = failure(AccessException.class, operation);
        assertThat(refusal).hasMessageContainingAll(words);
        assertThat(refusal.outcome()).isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
    }

    @Test
    void aMistakeInBoundsOrAlignmentFailsOneMonoAndLeavesTheConnectionUsable() {
        Rig.Pair pair = rig.pair();
        RemoteRegion remote = rig.share(pair, 100).remote();
        assertRefused(remote.write(93, ByteBuffer.allocate(8)), "93", "100");
        assertRefused(remote.read(-1, 1), "-1");
        assertRefused(remote.read(0, -1), "-1");
        assertRefused(remote.read(Long.MAX_VALUE, 2), "100");
        assertRefused(remote.flush(1, Long.MAX_VALUE, Flush.VISIBLE), "100");
        assertRefused(remote.fetchAndAdd(96, 1), "96");
        assertRefused(remote.compareAndSwap(4, 0, 1), "aligned");
        assertRefused(remote.atomicWrite(1, 1), "aligned");
        assertThat(await(remote.fetchAndAdd(88, 1))).isZero();
    }

    @Test
    void eachRightAllowsOnlyItsOwnOperations() {
        Rig.Pair pair = rig.pair();
        for (Access granted : Access.values()) {
            RemoteRegion remote =
                    rig.share(pair, rig.region(rig.serverSide, 8), granted).remote();
            Map<Mono<?>, Access> needs = Map.of(
                    remote.read(0, 8), Access.READ,
                    remote.write(0, ByteBuffer.allocate(8)), Access.WRITE,
                    remote.writeWithImmediate(0, ByteBuffer.allocate(8), 0), Access.WRITE,
                    remote.atomicWrite(0, 1), Access.WRITE,
                    remote.fetchAndAdd(0, 1), Access.ATOMIC,
                    remote.compareAndSwap(0, 0, 1), Access.ATOMIC);
            needs.forEach((operation, needed) -> {
                if (needed == granted) {
                    await(operation);
                } else {
                    assertRefused(operation, "Access." + needed);
                }
            });
        }
        failure(InvalidArgumentException.class, pair.server().expose(rig.region(rig.serverSide, 8)));
    }

    @Test
    void aGrantOfAnUnalignedSliceReachesJustThatSliceAcrossWindows() {
        Rig.Pair pair = rig.pair();
        int length = Setup.SHORT_WINDOW + 50;
        Region region = rig.region(rig.serverSide, length + 20);
        await(pair.server().expose("part", region.slice(3, length), Access.values()));
        RemoteRegion remote = await(pair.client().remoteRegion("part"));

        assertThat(remote.length()).isEqualTo(length);
        assertRefused(remote.fetchAndAdd(0, 1), "aligned");
        await(remote.write(0, ByteBuffer.wrap(pattern(1, length))));
        assertThat(await(remote.fetchAndAdd(Setup.SHORT_WINDOW - 3, 0))).isEqualTo(region.getLong(Setup.SHORT_WINDOW));
        byte[] expected = new byte[length + 20];
        System.arraycopy(pattern(1, length), 0, expected, 3, length);
        Checks.assertSame(bytesOf(region), expected);
    }

    @Test
    void remoteRegionWaitsUntilTheNameIsExposed() {
        Rig.Pair pair = rig.pair();
        CompletableFuture<RemoteRegion> waiting =
                pair.client().remoteRegion("låte").toFuture();
        await(pair.server().expose("other", rig.region(rig.serverSide, 1), Access.READ));
        rig.settle(pair);
        assertThat(waiting).isNotDone();
        await(pair.server().expose("låte", rig.region(rig.serverSide, 2), Access.READ));
        assertThat(await(waiting).length()).isEqualTo(2);
    }

    @Test
    void aNameIsTakenUntilRevokedAndExposingItAgainRevivesNoOldHandle() {
        Rig.Pair pair = rig.pair();
        Region region = rig.region(rig.serverSide, pattern(1, 8));
        Grant first = await(pair.server().expose("name", region, Access.READ));
        RemoteRegion old = await(pair.client().remoteRegion("name"));
        failure(InvalidStateException.class, pair.server().expose("name", region, Access.READ));
        failure(LimitException.class, pair.server().expose("n".repeat(256), region, Access.READ));

        await(first.revoke().then(first.revoke()).then(pair.server().expose("name", region, Access.READ)));
        assertRefused(old.read(0, 8), "revoked");
        assertRefused(pair.client().remoteRegion(first.descriptor()), "revoked");
        assertThat(await(pair.client().remoteRegion("name").flatMap(r -> r.read(0, 8)))
                        .array())
                .isEqualTo(pattern(1, 8));
    }

    @Test
    void aDescriptorOpensOnlyOnItsOwnConnection() {
        Rig.Pair pair = rig.pair();
        Rig.Pair other = rig.pair();
        rig.share(other, 8);
        byte[] descriptor = rig.share(pair, 8).grant().descriptor();
        assertRefused(other.client().remoteRegion(descriptor), "connection");
        assertRefused(pair.server().remoteRegion(descriptor), "connection");
        failure(InvalidArgumentException.class, pair.client().remoteRegion(new byte[3]));
    }

    @Test
    void shortLivedGrantsOnPooledSlicesTravelInMessages() {
        Rig.Pair pair = rig.pair();
        SlicePool pool = rig.pool(rig.serverSide, 1024);
        // Past 256 rounds, so that a reused window's key comes round again.
        for (int round = 0; round < 270; round++) {
            byte[] blob = pattern(round, 1000);
            Mono<ByteBuffer> fetch = pair.client()
                    .receive()
                    .next()
                    .flatMap(message -> pair.client().remoteRegion(message.asByteArray()))
                    .flatMap(remote -> remote.read(0, 1000));
            ByteBuffer fetched = await(pool.withSlice(1000, slice -> {
                slice.put(0, blob);
                return pair.server()
                        .expose(slice, Access.READ)
                        .flatMap(grant -> pair.server()
                                .send(Message.of(grant.descriptor()))
                                .then(fetch)
                                .delayUntil(done -> grant.revoke()));
            }));
            Checks.assertSame(fetched.array(), blob);
        }
    }

    @Test
    void manyRegionsCanBeGrantedOneAfterAnotherAndAgain() {
        Rig.Pair pair = rig.pair();
        List<Region> regions = IntStream.range(0, 12)
                .mapToObj(i -> rig.region(rig.serverSide, pattern(i, 8)))
                .toList();
        for (int round = 0; round < 24; round++) {
            Rig.Shared shared = rig.share(pair, regions.get(round % 12), Access.READ);
            assertThat(await(shared.remote().read(0, 8)).array()).isEqualTo(pattern(round % 12, 8));
            await(shared.grant().revoke());
        }
    }

    @Test
    void afterARevokeUnderTrafficNoByteIsTouchedAndTheConnectionLives() {
        Rig.Pair pair = rig.pair();
        int size = 600_000;
        Rig.Shared shared = rig.share(pair, size);
        Region source = rig.region(rig.clientSide, pattern(1, size));
        CompletableFuture<Void> writer = Flux.range(0, Integer.MAX_VALUE)
                .flatMap(i -> shared.remote().write(0, source), 3)
                .then()
                .toFuture();
        eventually("a write lands", () -> shared.region().getLongAcquire(0) != 0);

        await(shared.grant()
                .revoke()
                .then(Mono.fromRunnable(() -> shared.region().put(0, new byte[size]))));
        failure(AccessException.class, writer);
        await(source.idle());
        assertStillWorks(pair);
        Checks.assertSame(bytesOf(shared.region()), new byte[size]);
    }

    @Test
    void closingARegionUnderTrafficRevokesItsGrants() {
        Rig.Pair pair = rig.pair();
        Rig.Shared shared = rig.share(pair, 100_000);
        Region source = rig.region(rig.clientSide, pattern(1, 100_000));
        CompletableFuture<Void> writer =
                shared.remote().write(0, source).repeat().then().toFuture();
        eventually("a write lands", () -> shared.region().getLongAcquire(0) != 0);

        shared.region().close();
        await(shared.region().idle());
        assertThat(rig.meter("rdma.memory.allocated")).isEqualTo(100_000);
        failure(AccessException.class, writer);
        failure(InvalidStateException.class, pair.server().expose(shared.region(), Access.READ));
        assertStillWorks(pair);
    }

    @Test
    void aPeerThatDoesNotAnswerARevokeIsDisconnected() {
        // With a poller of its own, which can be held while the owner's runs.
        Rdma late = rig.keep(Rdma.builder().build());
        Rig.Pair pair = rig.pair(rig.server().revokeTimeout(Duration.ofMillis(50)), Unhurried.client(late));
        Rig.Shared shared = rig.share(pair, 8);
        Runnable resume = rig.pause(pair.client().scheduler());
        CompletableFuture<Void> write = shared.remote().atomicWrite(0, 1).toFuture();

        await(shared.grant().revoke());
        assertThat(failure(RdmaTimeoutException.class, pair.server().receive().then()))
                .hasMessageContaining("revokeTimeout");
        resume.run();
        failure(RdmaException.class, write);
        assertThat(shared.region().getLongAcquire(0)).isZero();
    }

    @Test
    void aPooledSliceIsLentAgainOnlyWhenItsGrantIsGone() {
        Rig.Pair pair = rig.pair();
        SlicePool pool = rig.pool(rig.serverSide, 64);
        Grant grant = await(pool.withSlice(64, slice -> pair.server().expose(slice, Access.WRITE)));
        CompletableFuture<Long> next =
                pool.withSlice(8, slice -> Mono.just(slice.getLong(0))).toFuture();
        await(pair.client().remoteRegion(grant.descriptor()).flatMap(remote -> remote.atomicWrite(0, 5)));
        assertThat(next).isNotDone();
        await(grant.revoke());
        assertThat(await(next)).isEqualTo(5);
    }

    @Test
    void aSliceOfAnotherRdmaIsRefused() {
        Rig.Pair pair = rig.pair();
        Region foreign = rig.keep(Rdma.builder().build()).allocate(8);
        failure(InvalidArgumentException.class, rig.share(pair, 8).remote().write(0, foreign));
        failure(InvalidArgumentException.class, pair.client().expose(foreign, Access.READ));
    }
}
