package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.it.multiprocess.ServerProcess;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;
import reactor.test.StepVerifier;

class EndingTest extends Contract {
    private static Mono<List<String>> all(Connection connection) {
        return connection.receive().map(Message::asString).collectList();
    }

    @Test
    void afterShutdownOutputThePeerSeesTheEndAndCanStillSend() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, 8).remote();
        pair.client().send(Message.of("last")).subscribe();
        await(pair.client().shutdownOutput());
        assertThat(await(all(pair.server()))).containsExactly("last");

        assertThat(failure(ConnectionClosedException.class, pair.client().send(Message.of("late")))
                        .outcome())
                .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        assertThat(await(remote.fetchAndAdd(0, 1))).isZero();
        await(pair.server().send(Message.of("reply")).then(pair.server().shutdownOutput()));
        assertThat(await(all(pair.client()))).containsExactly("reply");
        await(Mono.when(pair.client().close(), pair.server().close()));
    }

    @Test
    void closeLetsBothSidesFinishWhatWasSubscribed() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        ConnectionFixture.Shared shared = fixture.share(pair, 100_000);
        Sinks.Many<Message> slow = Sinks.many().unicast().onBackpressureBuffer();
        CompletableFuture<Void> serverStream = pair.server().send(slow.asFlux()).toFuture();
        fixture.settle(pair);
        pair.client().send(Flux.range(0, 500).map(Contract::numbered)).subscribe();
        shared.remote()
                .writeWithImmediate(0, ByteBuffer.wrap(pattern(1, 100_000)), 3)
                .subscribe();
        CompletableFuture<Void> closed = pair.client().close().toFuture();

        failure(ConnectionClosedException.class, shared.remote().read(0, 1));
        assertThat(await(all(pair.server()))).isEqualTo(strings(0, 500));
        assertThat(closed).isNotDone();
        slow.tryEmitNext(Message.of("at last"));
        slow.tryEmitComplete();

        await(serverStream);
        await(closed);
        assertThat(await(all(pair.client()))).containsExactly("at last");
        assertThat(await(pair.server().notifications().collectList())).containsExactly(3);
        Checks.assertSame(bytesOf(shared.region()), pattern(1, 100_000));
        await(pair.server().close().then(shared.grant().revoke()));
        assertThat(fixture.meter("rdma.connections.aborted")).isZero();
    }

    @Test
    void whatAGracefulCloseHandedOverCanBeReadEvenAfterTheRdmaIsGone() {
        ConnectionFixture.Pair pair = fixture.pair();
        pair.client().send(Flux.range(0, 50).map(Contract::numbered)).subscribe();
        await(pair.client().close());
        fixture.serverSide.dispose();
        assertThat(await(pair.server()
                        .receive()
                        .limitRate(4)
                        .map(Message::asString)
                        .collectList()))
                .isEqualTo(strings(0, 50));
    }

    @Test
    void disposeEndsEverySubscriberOnBothSidesOnce() {
        ConnectionFixture.Pair pair = pairWithSmallWindow();
        ConnectionFixture.Shared shared = fixture.share(pair, 8);
        fillWindow(pair);
        List<CompletableFuture<?>> all = new ArrayList<>();
        for (int i = 0; i < ROUNDS; i++) {
            all.add(pair.client().send(numbered(i)).toFuture());
        }
        for (Connection end : List.of(pair.client(), pair.server())) {
            all.add(end.send(Flux.never()).toFuture());
            all.add(end.remoteRegion("never").toFuture());
            all.add(end.notifications().then().toFuture());
        }
        all.add(pair.client().receive().then().toFuture());
        all.add(shared.remote().fetchAndAdd(0, 1).repeat().then().toFuture());

        pair.server().dispose();
        pair.server().dispose();
        assertThat(pair.server().isDisposed()).isTrue();
        all.forEach(future -> failure(ConnectionClosedException.class, future));
        failure(ConnectionClosedException.class, pair.client().close());
        failure(
                ConnectionClosedException.class,
                pair.client().expose(fixture.region(fixture.clientSide, 1), Access.READ));
        await(shared.grant().revoke());
    }

    @Test
    void aSubscriberWithNoDemandHearsOfAnAbortIfNothingIsHeld() {
        ConnectionFixture.Pair pair = fixture.pair();
        StepVerifier.create(pair.server().receive(), 0)
                .then(pair.client()::dispose)
                .expectError(ConnectionClosedException.class)
                .verify(Checks.TIMEOUT);
    }

    @Test
    void whatArrivedBeforeAnAbortIsEmittedAsDemandComesAndThenTheError() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.client().send(Flux.range(0, 3).map(Contract::numbered)));
        fixture.settle(pair);
        pair.client().dispose();
        await(pair.server().onDispose());

        StepVerifier.create(pair.server().receive().map(Message::asString), 1)
                .expectNext("0")
                .then(() -> Checks.awaitIteration(pair.server().scheduler()))
                .thenRequest(2)
                .expectNext("1", "2")
                .expectError(ConnectionClosedException.class)
                .verify(Checks.TIMEOUT);
    }

    @Test
    void aSubscriberMayDisposeItsConnectionOrItsRdma() {
        ConnectionFixture.Pair pair = fixture.pair();
        CompletableFuture<Void> server = pair.server()
                .receive()
                .doOnNext(m -> pair.server().dispose())
                .then()
                .toFuture();
        pair.client()
                .send(Flux.range(0, 1000).map(Contract::numbered))
                .onErrorComplete()
                .subscribe();
        failure(ConnectionClosedException.class, server);

        ConnectionFixture.Pair second = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(second, 8);
        await(shared.remote().fetchAndAdd(0, 1).doOnNext(old -> fixture.clientSide.dispose()));
        await(fixture.clientSide.onDispose().then(second.server().onDispose()));
        failure(ConnectionClosedException.class, shared.remote().fetchAndAdd(0, 1));
        failure(ConnectionClosedException.class, second.client().receive().then());
        failure(InvalidStateException.class, fixture.client().connect(TestTransport.freeAddress()));
    }

    @Test
    void aHandlerThatCompletesClosesAndOneThatFailsAborts() {
        Listener completes = fixture.listen(fixture.server().handle(c -> c.send(Message.of("bye"))));
        assertThat(await(all(fixture.connect(completes)))).containsExactly("bye");

        Listener fails = fixture.listen(fixture.server()
                .handle(c -> c.receive()
                        .next()
                        .flatMap(message -> Mono.error(
                                new ConnectionClosedException("on purpose", RdmaException.Outcome.UNKNOWN, null)))));
        Connection client = fixture.connect(fails);
        await(client.send(Message.of("x")));
        failure(ConnectionClosedException.class, all(client));
    }

    @Test
    void aHandlerIsCancelledWhenItsConnectionIsCut() {
        CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
        Listener listener = fixture.listen(
                fixture.server().handle(c -> Mono.<Void>never().doOnCancel(() -> cancelled.complete(true))));
        fixture.connect(listener).dispose();
        assertThat(await(cancelled)).isTrue();
    }

    @Test
    void aListenerClosesGracefullyWhatItCanAndAbortsTheRest() {
        Listener listener = fixture.listen(fixture.server().handle(c -> c.send(c.receive())));
        Connection quiet = fixture.connect(listener);
        Connection stubborn = fixture.connect(listener);
        CompletableFuture<Void> endless =
                stubborn.send(Flux.<Message>never().startWith(numbered(1))).toFuture();
        take(stubborn, 1);

        CompletableFuture<Void> closed = listener.close(Checks.TIMEOUT).toFuture();
        assertThat(await(all(quiet))).isEmpty();
        await(quiet.close());
        failure(ConnectFailedException.class, fixture.client().connect(listener.address()));
        assertThat(closed).isNotDone();

        await(listener.close(Duration.ofMillis(1)));
        await(closed);
        failure(ConnectionClosedException.class, endless);
    }

    @Test
    @Tag("endpoints")
    void connectingToNobodyOrToAStrangerFailsWithATypedError() {
        Listener taken = fixture.listen(fixture.server());
        assertThat(failure(ConnectFailedException.class, fixture.server().bind(taken.address())))
                .hasMessageContaining(taken.address().toString());
        assertThat(failure(
                        ConnectFailedException.class,
                        fixture.client().endpoint(taken.address()).flatMap(e -> e.connect(new byte[3]))))
                .hasMessageContaining("rejected");
        await(taken.close(Checks.TIMEOUT));
        assertThat(failure(ConnectFailedException.class, fixture.client().connect(taken.address())))
                .hasMessageContaining("listens");

        Listener stranger = fixture.listen(
                fixture.server().handleEndpoint(e -> e.accept(pattern(1, 60)).then(e.onDispose())));
        assertThat(failure(ConnectFailedException.class, fixture.client().connect(stranger.address())))
                .hasMessageContaining("not a reactor-rdma Connection");
        Listener silent = fixture.listen(fixture.server().handleEndpoint(Endpoint::onDispose));
        failure(
                RdmaTimeoutException.class,
                fixture.client().connectTimeout(Duration.ofMillis(200)).connect(silent.address()));
    }

    @Test
    void aHandlerCanReplyToEveryMessageThatCameBeforeAClose() {
        Region table = fixture.region(fixture.serverSide, 8);
        Listener listener = fixture.listen(fixture.server()
                .handle(c -> c.expose(table, Access.READ)
                        .thenMany(c.receive())
                        // Another task, as on any busy poller, so that each reply has to queue.
                        .doOnNext(message -> c.scheduler().schedule(() -> {}))
                        .concatMap(c::send)));
        Connection client = fixture.connect(listener);
        await(Flux.range(0, 10)
                .flatMap(i -> client.send(numbered(i)))
                .mergeWith(client.close())
                .then());
        assertThat(await(all(client))).isEqualTo(strings(0, 10));
    }

    @Test
    void aStalledSubscriberDoesNotHoldUpThePeersClose() {
        ConnectionFixture.Pair pair = fixture.pair();
        StepVerifier.create(pair.server().receive(), 0)
                .then(() ->
                        await(pair.client().send(numbered(0)).then(pair.client().close())))
                .thenRequest(1)
                .expectNextCount(1)
                .expectComplete()
                .verify(Checks.TIMEOUT);
    }

    @Test
    void aListenersCloseLetsAHandlerFinishAndClosesForOneThatOnlyWaits() {
        Sinks.Empty<Void> resume = Sinks.empty();
        Listener listener = fixture.listen(fixture.server()
                .handle(c -> c.send(numbered(0))
                        .then(resume.asMono())
                        .thenMany(Flux.range(1, 9).map(Contract::numbered).concatMap(c::send))
                        .then(c.onDispose())));
        Connection client = fixture.connect(listener);
        CompletableFuture<List<String>> received = all(client).toFuture();
        CompletableFuture<Void> closed = listener.close(Checks.TIMEOUT).toFuture();
        eventually("the client hears of the close", () -> !client.trySend(numbered(0)));
        resume.tryEmitEmpty();
        assertThat(await(received)).isEqualTo(strings(0, 10));
        await(closed.thenCompose(done -> client.close().toFuture()));
    }

    @Test
    void aHandlerOutlivesAGracefulCloseUntilItsListenerIsDisposed() {
        Sinks.Empty<Void> work = Sinks.empty();
        Listener listener = fixture.listen(fixture.server().handle(c -> work.asMono()));
        await(fixture.connect(listener).close().then(listener.close(Checks.TIMEOUT)));
        assertThat(work.currentSubscriberCount()).isEqualTo(1);
        listener.dispose();
        assertThat(work.currentSubscriberCount()).isZero();
    }

    @Test
    void aHandlerThatThrowsAFatalErrorLosesOnlyItsConnection() {
        LinkageError fatal = new LinkageError("thrown on purpose");
        fatal.setStackTrace(new StackTraceElement[0]);
        Listener listener = fixture.listen(fixture.server().handle(c -> {
            throw fatal;
        }));
        failure(
                RdmaException.class,
                fixture.client().connect(listener.address()).flatMap(EndingTest::all));
        await(listener.close(Checks.TIMEOUT));
    }

    @Test
    void aStreamThatIsRefusedTakesNothingFromItsPublisher() {
        ConnectionFixture.Pair pair = fixture.pair();
        await(pair.server().send(numbered(0)).then(pair.client().shutdownOutput()));
        fixture.settle(pair);
        failure(
                ConnectionClosedException.class,
                pair.client().send(pair.client().receive()));
        assertThat(take(pair.client(), 1)).containsExactly("0");
    }

    private static Mono<Void> replyWhen(Mono<Void> go, Connection connection) {
        return connection
                .receive()
                .flatMap(message -> go.publishOn(Schedulers.parallel()).then(connection.send(message)))
                .then();
    }

    private interface Replying extends BiFunction<RdmaServer, Mono<Void>, RdmaServer>, Serializable {}

    /** A close looks at the operators that reply, so they must be in the server's process. */
    private Listener listenAtServer(Mono<Void> go, Replying replying) {
        RdmaServer server = fixture.server();
        return fixture.listen(ServerProcess.run(() -> replying.apply(server, go)));
    }

    private void askAndClose(Connection asker, Sinks.Empty<Void> go, Mono<Void> close) {
        await(asker.send(Flux.range(0, 10).map(Contract::numbered)));
        eventually("all are being worked on", () -> go.currentSubscriberCount() == 10);
        CompletableFuture<Void> closed = close.toFuture();
        eventually("the close has begun", () -> !asker.trySend(numbered(0).withTag(1)));
        // Longer is only more likely to show a close that does not wait.
        await(Mono.delay(Duration.ofMillis(100)));
        go.tryEmitEmpty();

        assertThat(await(all(asker))).containsExactlyInAnyOrderElementsOf(strings(0, 10));
        await(closed);
    }

    @Test
    void aCloseWaitsForAHandlersLateReplies() {
        Sinks.Empty<Void> go = Sinks.empty();
        Connection client = fixture.connect(fixture.listen(fixture.server().handle(c -> replyWhen(go.asMono(), c))));
        askAndClose(client, go, client.close());
    }

    @Test
    void aListenersCloseWaitsForLateRepliesThatAreNoPartOfTheHandler() {
        Sinks.Empty<Void> go = Sinks.empty();
        Listener listener = listenAtServer(
                go.asMono(),
                (server, when) -> server.doOnConnection(c -> replyWhen(when, c).subscribe()));
        askAndClose(fixture.connect(listener), go, listener.close(Checks.TIMEOUT));
    }

    @Test
    void aListenerClosesGracefullyUnderAClientThatEchoes() {
        CompletableFuture<List<String>> echoed = new CompletableFuture<>();
        CompletableFuture<Message> first = new CompletableFuture<>();
        Listener listener = fixture.listen(fixture.server().doOnConnection(c -> {
            c.receive()
                    .doOnNext(first::complete)
                    .map(Message::asString)
                    .collectList()
                    .subscribe(echoed::complete, echoed::completeExceptionally);
            c.trySend(numbered(0));
        }));
        Connection client = fixture.connect(listener);
        client.send(client.receive()).subscribe();
        await(first);

        await(listener.close(Checks.TIMEOUT.multipliedBy(2)));
        assertThat(await(echoed)).containsExactly("0");
    }

    @Test
    void aListenersCloseWaitsForTheRepliesThatAClientIsWorkingOn() {
        Sinks.Empty<Void> go = Sinks.empty();
        CompletableFuture<List<String>> replies = new CompletableFuture<>();
        Listener listener = fixture.listen(fixture.server()
                .handle(c -> c.send(Flux.range(0, 10).map(Contract::numbered))
                        .then(all(c))
                        .doOnNext(replies::complete)
                        .doOnError(replies::completeExceptionally)
                        .then()));
        replyWhen(go.asMono(), fixture.connect(listener)).subscribe();
        eventually("all are being worked on", () -> go.currentSubscriberCount() == 10);

        CompletableFuture<Void> closed = listener.close(Checks.TIMEOUT).toFuture();
        await(Mono.delay(Duration.ofMillis(100)));
        go.tryEmitEmpty();

        assertThat(await(replies)).containsExactlyInAnyOrderElementsOf(strings(0, 10));
        await(closed);
    }

    @Test
    void aCloseWaitsForAHandlerThatWatchesForTheEndAsItWorks() {
        Sinks.Empty<Void> go = Sinks.empty();
        Connection client = fixture.connect(listenAtServer(
                go.asMono(),
                (server, when) -> server.handle(c -> replyWhen(when, c).or(c.onDispose()))));
        askAndClose(client, go, client.close());
    }

    @Test
    void aConnectionWhoseSubscriberThrowsAFatalErrorEnds() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = fixture.listen(fixture.server().doOnConnection(accepted::complete));
        LinkageError fatal = new LinkageError("thrown on purpose");
        fatal.setStackTrace(new StackTraceElement[0]);

        fixture.keep(fixture.client()
                .connect(listener.address())
                .flatMap(c -> {
                    throw fatal;
                })
                .subscribe());

        await(await(accepted).onDispose());
    }
}
