package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Subscription;
import reactor.core.Disposable;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class CancelTest extends Contract {
    @Test
    void aSendCancelledWhileItWaitsForCreditNeverArrivesAndFreesItsSlice() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        int filled = fillWindow(pair);
        Region slice = fixture.region(fixture.clientSide, 10);
        Disposable single = pair.client().send(Message.of(slice)).subscribe();
        Disposable stream =
                pair.client().send(Flux.range(0, 9).map(Contract::numbered)).subscribe();
        CompletableFuture<Void> idle = slice.idle().toFuture();
        fixture.settle(pair);
        assertThat(idle).isNotDone();

        single.dispose();
        stream.dispose();
        await(idle);
        eventually("nothing is pending", () -> pair.client().pendingBytes() == 0);
        pair.client().send(Message.of("last")).subscribe();
        assertThat(take(pair.server(), filled + 1).get(filled)).isEqualTo("last");
    }

    @Test
    void aLongMessageCancelledHalfWayNeverArrives() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        Region slice = fixture.region(fixture.clientSide, 100_000);
        Disposable sending = pair.client().send(Message.of(slice)).subscribe();
        eventually("the sender stalls", () -> fixture.meter("rdma.credit.stalls", "credit", "window") > 0);
        sending.dispose();
        await(slice.idle());
        assertStillWorks(pair);
    }

    @Test
    void operationsCancelledBeforeTheyArePostedNeverHappen() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 16);
        RemoteRegion remote = shared.remote();
        List<Mono<?>> operations = List.of(
                remote.fetchAndAdd(0, 1),
                remote.batch().atomicWrite(0, 1).atomicWrite(8, 1).execute(),
                pair.client().send(Message.of("cancelled")));
        Runnable cancelAll =
                () -> operations.forEach(operation -> operation.subscribe().dispose());

        Runnable resume = fixture.pause(pair.client().scheduler());
        cancelAll.run();
        resume.run();
        fixture.settle(pair);
        await(Mono.fromRunnable(cancelAll).subscribeOn(pair.client().scheduler()));

        assertThat(await(remote.read(0, 16)).array()).isEqualTo(new byte[16]);
        assertStillWorks(pair);
    }

    @Test
    void aBatchThatRacesWithItsCancelHappensWholeOrNotAtAll() {
        ConnectionFixture.Pair pair =
                fixture.pair(fixture.server(), fixture.client().queueDepth(1));
        RemoteRegion remote = fixture.share(pair, 16).remote();
        Mono<List<Long>> batch =
                remote.batch().fetchAndAdd(0, 1).fetchAndAdd(8, 1).execute();
        for (int round = 1; round <= ROUNDS; round++) {
            Disposable running = batch.subscribe();
            LockSupport.parkNanos(round * 2_000L);
            running.dispose();
            ByteBuffer words = await(remote.read(0, 16));
            assertThat(words.getLong(0)).isEqualTo(words.getLong(8)).isLessThanOrEqualTo(round);
        }
    }

    @Test
    void aReadCancelledInFlightKeepsItsMemoryUntilItHasRunItsCourse() {
        int size = 3 << 20;
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, fixture.region(fixture.serverSide, pattern(1, size)), Access.READ)
                .remote();
        Region target = fixture.region(fixture.clientSide, size);
        Disposable reading = remote.read(0, target).subscribe();
        eventually("the read has begun", () -> target.getLongAcquire(0) != 0);
        reading.dispose();
        await(target.idle());
        Checks.assertSame(bytesOf(target), pattern(1, size));
    }

    @Test
    void closingTheRegionOfAReadInFlightStraysIntoNoOtherMemory() {
        int size = 1 << 20;
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, fixture.region(fixture.serverSide, pattern(1, size)), Access.READ)
                .remote();
        Region target = fixture.region(fixture.clientSide, size);
        CompletableFuture<Void> reading = remote.read(0, target).toFuture();
        target.close();
        Region fresh = fixture.region(fixture.clientSide, size);
        await(reading);
        await(target.idle());
        Checks.assertSame(bytesOf(fresh), new byte[size]);
    }

    @Test
    void aCancelledExposeRevokesItself() {
        ConnectionFixture.Pair pair = fixture.pair();
        SlicePool pool = fixture.pool(fixture.serverSide, 64);
        // Never requested, so its grant is bound and announced, and then dropped.
        BaseSubscriber<Grant> subscriber = new BaseSubscriber<>() {
            @Override
            protected void hookOnSubscribe(Subscription subscription) {}
        };
        await(pool.withSlice(64, slice -> {
            pair.server().expose("name", slice, Access.READ).subscribe(subscriber);
            return Mono.empty();
        }));
        RemoteRegion remote = await(pair.client().remoteRegion("name"));
        subscriber.cancel();

        await(pool.withSlice(64, slice -> Mono.empty()));
        failure(AccessException.class, remote.read(0, 1));
    }

    @Test
    void cancellingABorrowerRevokesTheGrantsOfItsSlice() {
        ConnectionFixture.Pair pair = fixture.pair();
        SlicePool pool = fixture.pool(fixture.serverSide, 64);
        Disposable borrower = pool.withSlice(
                        64,
                        slice ->
                                pair.server().expose("name", slice, Access.READ).then(Mono.never()))
                .subscribe();
        RemoteRegion remote = await(pair.client().remoteRegion("name"));
        borrower.dispose();
        await(pool.withSlice(64, slice -> Mono.empty()));
        failure(AccessException.class, remote.read(0, 1));
    }

    @Test
    void aCancelledConnectLeavesNoConnection() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = fixture.listen(fixture.server().doOnConnection(accepted::complete));
        BaseSubscriber<Connection> subscriber = new BaseSubscriber<>() {
            @Override
            protected void hookOnSubscribe(Subscription subscription) {}
        };
        fixture.client().connect(listener.address()).subscribe(subscriber);
        Connection server = await(accepted);
        subscriber.cancel();
        failure(ConnectionClosedException.class, server.receive().then());
    }

    @Test
    void theNameOfACancelledExposeIsFreeAtOnce() {
        ConnectionFixture.Pair pair = fixture.pair();
        Mono<Grant> expose = pair.server().expose("name", fixture.region(fixture.serverSide, 8), Access.READ);
        await(expose.doFirst(() -> expose.subscribe().dispose())
                .subscribeOn(pair.server().scheduler()));
        assertThat(await(pair.client().remoteRegion("name")).length()).isEqualTo(8);
    }

    @Test
    @Tag("endpoints")
    void cancellingAnEndpointsConnectDisposesIt() {
        Endpoint endpoint =
                await(fixture.client().endpoint(fixture.listen(fixture.server()).address()));
        Runnable resume = fixture.pause(endpoint.scheduler());
        endpoint.connect(new byte[0]).subscribe().dispose();
        resume.run();
        await(endpoint.onDispose());
        assertThat(endpoint.isDisposed()).isTrue();
    }
}
