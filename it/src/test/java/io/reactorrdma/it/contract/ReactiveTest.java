package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.multiprocess.ServerProcess;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.test.StepVerifier;

class ReactiveTest extends Contract {
    @Test
    void nothingHappensBeforeSubscriptionAndEachSubscriptionIsOneOperation() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 8);
        Mono<Long> add = shared.remote().fetchAndAdd(0, 5);
        Mono<Void> send = pair.client().send(Message.of("twice"));
        fixture.settle(pair);
        assertThat(shared.region().getLongAcquire(0)).isZero();

        assertThat(await(add.repeat(2).collectList())).containsExactly(0L, 5L, 10L);
        await(send.then(send).then(pair.client().shutdownOutput()));
        assertThat(await(pair.server().receive().count())).isEqualTo(2);
    }

    @Test
    void aValueWaitsForItsRequest() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 8);
        StepVerifier.create(shared.remote().fetchAndAdd(0, 1), 0)
                .then(() -> assertThat(await(shared.remote().fetchAndAdd(0, 1))).isEqualTo(1))
                .thenRequest(1)
                .expectNext(0L)
                .expectComplete()
                .verify(Checks.TIMEOUT);
    }

    @Test
    void receiveHasOneSubscriberAtATimeAndCancelFreesThePlaceAtOnce() {
        ConnectionFixture.Pair pair = fixture.pair();
        Runnable resume = fixture.pause(pair.server().scheduler());
        Disposable first = pair.server().receive().subscribe();
        failure(InvalidStateException.class, pair.server().receive().next());
        first.dispose();
        CompletableFuture<Message> second = pair.server().receive().next().toFuture();
        resume.run();
        await(pair.client().send(Message.of("for the second")));
        assertThat(await(second).asString()).isEqualTo("for the second");
    }

    @Test
    void whatWasNotEmittedWaitsForTheNextSubscriber() {
        ConnectionFixture.Pair pair = fixture.pair();
        pair.client().send(Flux.range(0, ROUNDS).map(Contract::numbered)).subscribe();
        assertThat(await(pair.server()
                        .receive()
                        .next()
                        .repeat(ROUNDS - 1)
                        .map(Message::asString)
                        .collectList()))
                .isEqualTo(strings(0, ROUNDS));
    }

    @Test
    void aDecoderThatThrowsConsumesItsMessageAndFailsOnlyItsSubscriber() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client().send(Flux.range(0, 3).map(Contract::numbered)));
        failure(
                InvalidArgumentException.class,
                pair.server().receive(slice -> slice.getLong(0)).then());
        failure(NullPointerException.class, pair.server().receive(slice -> null).then());
        assertThat(take(pair.server(), 1)).containsExactly("2");
    }

    @Test
    void subscribersRunOnThePollerWhereBlockingFailsAtOnce() {
        ConnectionFixture.Pair pair = fixture.pair();
        assertSubscribersRunOnThePoller(pair.client(), pair.server());
        if (!ServerProcess.isMultiprocess()) {
            assertSubscribersRunOnThePoller(pair.server(), pair.client());
        }
    }

    private static void assertSubscribersRunOnThePoller(Connection end, Connection peer) {
        Thread poller = await(Mono.fromSupplier(Thread::currentThread).subscribeOn(end.scheduler()));
        CompletableFuture<Thread> receiver =
                end.receive().next().map(message -> Thread.currentThread()).toFuture();
        await(peer.send(Message.of("x")));

        assertThat(await(receiver)).isSameAs(poller);
        assertThat(poller.isDaemon()).isTrue();
        assertThat(poller.getName()).contains("poller");
        Mono<Object> blocking = Mono.fromSupplier(() -> Mono.never().block(Checks.TIMEOUT));
        assertThat(failure(IllegalStateException.class, blocking.subscribeOn(end.scheduler())))
                .hasMessageContaining("blocking");
    }

    @Test
    void aSubscriberThatThrowsHurtsOnlyItself() {
        ConnectionFixture.Pair pair = fixture.pair();
        CompletableFuture<Throwable> told = new CompletableFuture<>();
        pair.server().receive().subscribe(new CoreSubscriber<Message>() {
            @Override
            public void onSubscribe(Subscription subscription) {
                subscription.request(10);
            }

            @Override
            public void onNext(Message message) {
                throw new StackOverflowError("thrown on purpose");
            }

            @Override
            public void onError(Throwable error) {
                told.complete(error);
            }

            @Override
            public void onComplete() {}
        });
        await(pair.client().send(Flux.range(0, 2).map(Contract::numbered)));
        assertThat(await(told)).isInstanceOf(StackOverflowError.class);
        assertThat(take(pair.server(), 1)).containsExactly("1");
    }

    @Test
    void retryingARefusalForEverDoesNotTrapThePoller() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 8);
        await(shared.grant().revoke());
        fixture.keep(shared.remote()
                .read(100, 1)
                .retry()
                .subscribeOn(pair.client().scheduler())
                .subscribe());
        fixture.keep(shared.remote()
                .read(0, 1)
                .retry()
                .subscribeOn(pair.client().scheduler())
                .subscribe());
        assertStillWorks(pair);
    }

    @Test
    void theSchedulerRunsTimersInOrder() {
        Scheduler scheduler = fixture.pair().client().scheduler();
        assertThat(await(Flux.interval(Duration.ofMillis(1), scheduler).take(5).collectList()))
                .containsExactly(0L, 1L, 2L, 3L, 4L);
        AtomicBoolean ran = new AtomicBoolean();
        Runnable resume = fixture.pause(scheduler);
        scheduler.schedule(() -> ran.set(true), 1, TimeUnit.MILLISECONDS).dispose();
        resume.run();
        await(Mono.delay(Duration.ofMillis(5), scheduler));
        assertThat(ran).isFalse();
    }

    @Test
    void eachSubscriptionToConnectMakesANewConnectionWithItsMetadata() {
        String value = "ü".repeat(2000);
        Listener listener = fixture.listen(
                fixture.server().handle(c -> c.send(Message.of(c.metadata().get("key")))));
        AtomicInteger hooked = new AtomicInteger();
        Mono<Connection> connect = fixture.client()
                .metadata("key", value)
                .doOnConnection(c -> hooked.incrementAndGet())
                .connect(listener.address());

        List<Connection> both = await(connect.repeat(1).collectList());
        assertThat(both.get(0)).isNotSameAs(both.get(1));
        assertThat(hooked).hasValue(2);
        for (Connection connection : both) {
            assertThat(await(connection.receive().single()).asString()).isEqualTo(value);
            assertThat(connection.transport()).isEqualTo(TestTransport.transport());
            assertThat(connection.remoteAddress()).isEqualTo(listener.address());
        }
    }

    @Test
    void metersCountOperationsBytesErrorsAndConnections() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 4096).remote();
        await(remote.write(0, ByteBuffer.allocate(1000)).then(pair.client().send(Message.of("12345"))));
        failure(AccessException.class, remote.read(4096, 1));
        take(pair.server(), 1);
        fixture.settle(pair);

        String transport = TestTransport.transport().toString();
        assertThat(fixture.meter("rdma.operations", "transport", transport, "operation", "write"))
                .isEqualTo(1);
        assertThat(fixture.meter("rdma.bytes", "transport", transport, "operation", "write"))
                .isEqualTo(1000);
        assertThat(fixture.meter("rdma.bytes", "operation", "send")).isEqualTo(5);
        assertThat(fixture.meter("rdma.bytes", "operation", "receive")).isEqualTo(5);
        assertThat(fixture.meter("rdma.errors", "operation", "read")).isEqualTo(1);
        assertThat(fixture.meter("rdma.connections.active", "transport", transport))
                .isEqualTo(2);
        assertThat(fixture.meter("rdma.memory.allocated")).isEqualTo(4096);
        boolean registersNothing = transport.equals("tcp")
                || (transport.equals("shm") && !pair.server().capabilities().isNative(Verb.EXPOSE));
        assertThat(fixture.meter("rdma.memory.registered", "transport", transport))
                .matches(bytes -> registersNothing ? bytes == 0 : bytes > 4096);
        assertThat(fixture.meter("rdma.poller.tasks")).isPositive();
        pair.client().dispose();
        await(pair.server().onDispose().then(pair.client().onDispose()));
        assertThat(fixture.meter("rdma.connections.aborted")).isEqualTo(2);
        assertThat(fixture.meter("rdma.connections.opened")).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"expose", "next", "send"})
    void anErrorThatReactorThrowsAtThePollerEndsThatConnectionAlone(String after) {
        ConnectionFixture.Pair other = fixture.pair();
        Region table = fixture.region(fixture.serverSide, 8);
        Listener listener = fixture.listen(fixture.server().handle(c -> {
            Mono<?> first =
                    switch (after) {
                        case "expose" -> c.expose(table, Access.READ);
                        case "next" -> c.receive().next();
                        default -> c.receive().next().flatMap(c::send).thenReturn(1);
                    };
            return first.flatMap(value -> {
                throw new NoClassDefFoundError("thrown on purpose");
            });
        }));

        Mono<Void> talk = fixture.client()
                .connect(listener.address())
                .flatMap(c -> fixture.keep(c)
                        .send(Message.of("x"))
                        .thenMany(c.receive())
                        .then());

        failure(RdmaException.class, talk);
        assertStillWorks(other);
    }

    @Test
    void aCancelledStreamDiscardsExactlyWhatItTookAndNeverSent() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        AtomicInteger produced = new AtomicInteger();
        Queue<String> discarded = new ConcurrentLinkedQueue<>();
        Disposable sending = pair.client()
                .send(Flux.range(0, 1000).map(Contract::numbered).doOnNext(message -> produced.incrementAndGet()))
                .doOnDiscard(Message.class, message -> discarded.add(message.asString()))
                .subscribe();
        eventually("the sender stalls", () -> fixture.meter("rdma.credit.stalls", "credit", "window") > 0);

        sending.dispose();
        await(pair.client().shutdownOutput());

        List<String> all = new ArrayList<>(
                await(pair.server().receive().map(Message::asString).collectList()));
        assertThat(discarded).isNotEmpty();
        // Reactor gives discards no order: what is emitted during a cancel goes before what has waited.
        discarded.stream().sorted(Comparator.comparingInt(Integer::parseInt)).forEach(all::add);
        assertThat(all).isEqualTo(strings(0, produced.get()));
    }

    @Test
    void aPublisherThatThrowsFailsItsStreamAndHoldsUpNoClose() {
        ConnectionFixture.Pair pair = fixture.pair();
        Flux<Message> broken = new Flux<>() {
            @Override
            public void subscribe(CoreSubscriber<? super Message> subscriber) {
                throw new IllegalStateException("thrown on purpose");
            }
        };

        failure(IllegalStateException.class, pair.client().send(broken));
        await(pair.client().close());
    }

    @Test
    void twoLookUpsOfOneGrantAreEqual() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 8);

        assertThat(await(pair.client().remoteRegion(shared.grant().descriptor())))
                .isEqualTo(shared.remote())
                .hasSameHashCodeAs(shared.remote())
                .isNotEqualTo(fixture.share(pair, 8).remote());
    }
}
