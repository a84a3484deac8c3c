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
import io.reactorrdma.it.support.ConnectionFixture;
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
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 100).remote();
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
        ConnectionFixture.Pair pair = fixture.pair();
        for (Access granted : Access.values()) {
            RemoteRegion remote = fixture.share(pair, fixture.region(fixture.serverSide, 8), granted)
                    .remote();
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
        failure(InvalidArgumentException.class, pair.server().expose(fixture.region(fixture.serverSide, 8)));
    }

    @Test
    void aGrantOfAnUnalignedSliceReachesJustThatSliceAcrossWindows() {
        ConnectionFixture.Pair pair = fixture.pair();
        int length = Setup.SHORT_WINDOW + 50;
        Region region = fixture.region(fixture.serverSide, length + 20);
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
        ConnectionFixture.Pair pair = fixture.pair();
        CompletableFuture<RemoteRegion> waiting =
                pair.client().remoteRegion("låte").toFuture();
        await(pair.server().expose("other", fixture.region(fixture.serverSide, 1), Access.READ));
        fixture.settle(pair);
        assertThat(waiting).isNotDone();
        await(pair.server().expose("låte", fixture.region(fixture.serverSide, 2), Access.READ));
        assertThat(await(waiting).length()).isEqualTo(2);
    }

    @Test
    void aNameIsTakenUntilRevokedAndExposingItAgainRevivesNoOldHandle() {
        ConnectionFixture.Pair pair = fixture.pair();
        Region region = fixture.region(fixture.serverSide, pattern(1, 8));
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
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Pair other = fixture.pair();
        fixture.share(other, 8);
        byte[] descriptor = fixture.share(pair, 8).grant().descriptor();
        assertRefused(other.client().remoteRegion(descriptor), "connection");
        assertRefused(pair.server().remoteRegion(descriptor), "connection");
        failure(InvalidArgumentException.class, pair.client().remoteRegion(new byte[3]));
    }

    @Test
    void shortLivedGrantsOnPooledSlicesTravelInMessages() {
        ConnectionFixture.Pair pair = fixture.pair();
        SlicePool pool = fixture.pool(fixture.serverSide, 1024);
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
        ConnectionFixture.Pair pair = fixture.pair();
        List<Region> regions = IntStream.range(0, 12)
                .mapToObj(i -> fixture.region(fixture.serverSide, pattern(i, 8)))
                .toList();
        for (int round = 0; round < 24; round++) {
            ConnectionFixture.Shared shared = fixture.share(pair, regions.get(round % 12), Access.READ);
            assertThat(await(shared.remote().read(0, 8)).array()).isEqualTo(pattern(round % 12, 8));
            await(shared.grant().revoke());
        }
    }

    @Test
    void afterARevokeUnderTrafficNoByteIsTouchedAndTheConnectionLives() {
        ConnectionFixture.Pair pair = fixture.pair();
        int size = 600_000;
        ConnectionFixture.Shared shared = fixture.share(pair, size);
        Region source = fixture.region(fixture.clientSide, pattern(1, size));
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
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 100_000);
        Region source = fixture.region(fixture.clientSide, pattern(1, 100_000));
        CompletableFuture<Void> writer =
                shared.remote().write(0, source).repeat().then().toFuture();
        eventually("a write lands", () -> shared.region().getLongAcquire(0) != 0);

        shared.region().close();
        await(shared.region().idle());
        assertThat(fixture.meter("rdma.memory.allocated")).isEqualTo(100_000);
        failure(AccessException.class, writer);
        failure(InvalidStateException.class, pair.server().expose(shared.region(), Access.READ));
        assertStillWorks(pair);
    }

    @Test
    void aPeerThatDoesNotAnswerARevokeIsDisconnected() {
        // With a poller of its own, which can be held while the owner's runs.
        Rdma late = fixture.keep(Rdma.builder().build());
        ConnectionFixture.Pair pair =
                fixture.pair(fixture.server().revokeTimeout(Duration.ofMillis(50)), Unhurried.client(late));
        ConnectionFixture.Shared shared = fixture.share(pair, 8);
        Runnable resume = fixture.pause(pair.client().scheduler());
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
        ConnectionFixture.Pair pair = fixture.pair();
        SlicePool pool = fixture.pool(fixture.serverSide, 64);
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
        ConnectionFixture.Pair pair = fixture.pair();
        Region foreign = fixture.keep(Rdma.builder().build()).allocate(8);
        failure(InvalidArgumentException.class, fixture.share(pair, 8).remote().write(0, foreign));
        failure(InvalidArgumentException.class, pair.client().expose(foreign, Access.READ));
    }
}
