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
import io.reactorrdma.it.apart.ServerProcess;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Where;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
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
        Rig.Pair pair = rig.pair();
        RemoteRegion remote = rig.share(pair, 8).remote();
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
        Rig.Pair pair = pairWithSmallWindow();
        Rig.Shared shared = rig.share(pair, 100_000);
        Sinks.Many<Message> slow = Sinks.many().unicast().onBackpressureBuffer();
        CompletableFuture<Void> serverStream = pair.server().send(slow.asFlux()).toFuture();
        rig.settle(pair);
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
        assertThat(rig.meter("rdma.connections.aborted")).isZero();
    }

    @Test
    void whatAGracefulCloseHandedOverCanBeReadEvenAfterTheRdmaIsGone() {
        Rig.Pair pair = rig.pair();
        pair.client().send(Flux.range(0, 50).map(Contract::numbered)).subscribe();
        await(pair.client().close());
        rig.serverSide.dispose();
        assertThat(await(pair.server()
                        .receive()
                        .limitRate(4)
                        .map(Message::asString)
                        .collectList()))
                .isEqualTo(strings(0, 50));
    }

    @Test
    void closeFailsAtItsTimeoutAndTheCutStreamNeverLooksWhole() {
        Rig.Pair pair =
                rig.pair(rig.server().receiveWindow(SMALL_WINDOW), rig.client().closeTimeout(Duration.ofMillis(50)));
        fillWindow(pair);
        CompletableFuture<Void> waiting =
                pair.client().send(Message.of("never")).toFuture();
        assertThat(failure(RdmaTimeoutException.class, pair.client().close())).hasMessageContaining("closeTimeout");
        assertThat(failure(ConnectionClosedException.class, waiting).outcome())
                .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        await(pair.server().onDispose());
        failure(ConnectionClosedException.class, all(pair.server()));
    }

    @Test
    void disposeEndsEverySubscriberOnBothSidesOnce() {
        Rig.Pair pair = pairWithSmallWindow();
        Rig.Shared shared = rig.share(pair, 8);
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
        failure(ConnectionClosedException.class, pair.client().expose(rig.region(rig.clientSide, 1), Access.READ));
        await(shared.grant().revoke());
    }

    @Test
    void aSubscriberWithNoDemandHearsOfAnAbortIfNothingIsHeld() {
        Rig.Pair pair = rig.pair();
        StepVerifier.create(pair.server().receive(), 0)
                .then(pair.client()::dispose)
                .expectError(ConnectionClosedException.class)
                .verify(Checks.TIMEOUT);
    }

    @Test
    void whatArrivedBeforeAnAbortIsEmittedAsDemandComesAndThenTheError() {
        Rig.Pair pair = rig.pair();
        await(pair.client().send(Flux.range(0, 3).map(Contract::numbered)));
        rig.settle(pair);
        pair.client().dispose();
        await(pair.server().onDispose());

        StepVerifier.create(pair.server().receive().map(Message::asString), 1)
                .expectNext("0")
                .then(() -> Checks.awaitPass(pair.server().scheduler()))
                .thenRequest(2)
                .expectNext("1", "2")
                .expectError(ConnectionClosedException.class)
                .verify(Checks.TIMEOUT);
    }

    @Test
    void aSubscriberMayDisposeItsConnectionOrItsRdma() {
        Rig.Pair pair = rig.pair();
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

        Rig.Pair second = rig.pair();
        Rig.Shared shared = rig.share(second, 8);
        await(shared.remote().fetchAndAdd(0, 1).doOnNext(old -> rig.clientSide.dispose()));
        await(rig.clientSide.onDispose().then(second.server().onDispose()));
        failure(ConnectionClosedException.class, shared.remote().fetchAndAdd(0, 1));
        failure(ConnectionClosedException.class, second.client().receive().then());
        failure(InvalidStateException.class, rig.client().connect(Where.freeAddress()));
    }

    @Test
    void aHandlerThatCompletesClosesAndOneThatFailsAborts() {
        Listener completes = rig.listen(rig.server().handle(c -> c.send(Message.of("bye"))));
        assertThat(await(all(rig.connect(completes)))).containsExactly("bye");

        Listener fails = rig.listen(rig.server()
                .handle(c -> c.receive()
                        .next()
                        .flatMap(message -> Mono.error(
                                new ConnectionClosedException("on purpose", RdmaException.Outcome.UNKNOWN, null)))));
        Connection client = rig.connect(fails);
        await(client.send(Message.of("x")));
        failure(ConnectionClosedException.class, all(client));
    }

    @Test
    void aHandlerIsCancelledWhenItsConnectionIsCut() {
        CompletableFuture<Boolean> cancelled = new CompletableFuture<>();
        Listener listener =
                rig.listen(rig.server().handle(c -> Mono.<Void>never().doOnCancel(() -> cancelled.complete(true))));
        rig.connect(listener).dispose();
        assertThat(await(cancelled)).isTrue();
    }

    @Test
    void aListenerClosesGracefullyWhatItCanAndAbortsTheRest() {
        Listener listener = rig.listen(rig.server().handle(c -> c.send(c.receive())));
        Connection quiet = rig.connect(listener);
        Connection stubborn = rig.connect(listener);
        CompletableFuture<Void> endless =
                stubborn.send(Flux.<Message>never().startWith(numbered(1))).toFuture();
        take(stubborn, 1);

        CompletableFuture<Void> closed = listener.close(Checks.TIMEOUT).toFuture();
        assertThat(await(all(quiet))).isEmpty();
        await(quiet.close());
        failure(ConnectFailedException.class, rig.client().connect(listener.address()));
        assertThat(closed).isNotDone();

        await(listener.close(Duration.ofMillis(1)));
        await(closed);
        failure(ConnectionClosedException.class, endless);
    }

    @Test
    void connectingToNobodyOrToAStrangerFailsWithATypedError() {
        Listener taken = rig.listen(rig.server());
        assertThat(failure(ConnectFailedException.class, rig.server().bind(taken.address())))
                .hasMessageContaining(taken.address().toString());
        assertThat(failure(
                        ConnectFailedException.class,
                        rig.client().endpoint(taken.address()).flatMap(e -> e.connect(new byte[3]))))
                .hasMessageContaining("rejected");
        await(taken.close(Checks.TIMEOUT));
        assertThat(failure(ConnectFailedException.class, rig.client().connect(taken.address())))
                .hasMessageContaining("listens");

        Listener stranger = rig.listen(
                rig.server().handleEndpoint(e -> e.accept(pattern(1, 60)).then(e.onDispose())));
        assertThat(failure(ConnectFailedException.class, rig.client().connect(stranger.address())))
                .hasMessageContaining("not a reactor-rdma Connection");
        Listener silent = rig.listen(rig.server().handleEndpoint(Endpoint::onDispose));
        failure(
                RdmaTimeoutException.class,
                rig.client().connectTimeout(Duration.ofMillis(200)).connect(silent.address()));
    }

    @Test
    void aHandlerCanReplyToEveryMessageThatCameBeforeAClose() {
        Region table = rig.region(rig.serverSide, 8);
        Listener listener = rig.listen(rig.server()
                .handle(c -> c.expose(table, Access.READ)
                        .thenMany(c.receive())
                        // Another task, as on any busy poller, so that each reply has to queue.
                        .doOnNext(message -> c.scheduler().schedule(() -> {}))
                        .concatMap(c::send)));
        Connection client = rig.connect(listener);
        await(Flux.range(0, 10)
                .flatMap(i -> client.send(numbered(i)))
                .mergeWith(client.close())
                .then());
        assertThat(await(all(client))).isEqualTo(strings(0, 10));
    }

    @Test
    void aStalledSubscriberDoesNotHoldUpThePeersClose() {
        Rig.Pair pair = rig.pair();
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
        Listener listener = rig.listen(rig.server()
                .handle(c -> c.send(numbered(0))
                        .then(resume.asMono())
                        .thenMany(Flux.range(1, 9).map(Contract::numbered).concatMap(c::send))
                        .then(c.onDispose())));
        Connection client = rig.connect(listener);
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
        Listener listener = rig.listen(rig.server().handle(c -> work.asMono()));
        await(rig.connect(listener).close().then(listener.close(Checks.TIMEOUT)));
        assertThat(work.currentSubscriberCount()).isEqualTo(1);
        listener.dispose();
        assertThat(work.currentSubscriberCount()).isZero();
    }

    @Test
    void aHandlerThatThrowsAFatalErrorLosesOnlyItsConnection() {
        LinkageError fatal = new LinkageError("thrown on purpose");
        fatal.setStackTrace(new StackTraceElement[0]);
        Listener listener = rig.listen(rig.server().handle(c -> {
            throw fatal;
        }));
        failure(RdmaException.class, rig.client().connect(listener.address()).flatMap(EndingTest::all));
        await(listener.close(Checks.TIMEOUT));
    }

    @Test
    void aStreamThatIsRefusedTakesNothingFromItsPublisher() {
        Rig.Pair pair = rig.pair();
        await(pair.server().send(numbered(0)).then(pair.client().shutdownOutput()));
        rig.settle(pair);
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
        RdmaServer server = rig.server();
        return rig.listen(ServerProcess.run(() -> replying.apply(server, go)));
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
        Connection client = rig.connect(rig.listen(rig.server().handle(c -> replyWhen(go.asMono(), c))));
        askAndClose(client, go, client.close());
    }

    @Test
    void aListenersCloseWaitsForLateRepliesThatAreNoPartOfTheHandler() {
        Sinks.Empty<Void> go = Sinks.empty();
        Listener listener = listenAtServer(
                go.asMono(),
                (server, when) -> server.doOnConnection(c -> replyWhen(when, c).subscribe()));
        askAndClose(rig.connect(listener), go, listener.close(Checks.TIMEOUT));
    }

    @Test
    void aServersCloseWaitsForAClientsLateReplies() {
        Sinks.Empty<Void> go = Sinks.empty();
        Rig.Pair pair = rig.pair();
        replyWhen(go.asMono(), pair.client()).subscribe();
        askAndClose(pair.server(), go, pair.server().close());
    }

    @Test
    void aListenerClosesGracefullyUnderAClientThatEchoes() {
        CompletableFuture<List<String>> echoed = new CompletableFuture<>();
        CompletableFuture<Message> first = new CompletableFuture<>();
        Listener listener = rig.listen(rig.server().doOnConnection(c -> {
            c.receive()
                    .doOnNext(first::complete)
                    .map(Message::asString)
                    .collectList()
                    .subscribe(echoed::complete, echoed::completeExceptionally);
            c.trySend(numbered(0));
        }));
        Connection client = rig.connect(listener);
        client.send(client.receive()).subscribe();
        await(first);

        await(listener.close(Checks.TIMEOUT.multipliedBy(2)));
        assertThat(await(echoed)).containsExactly("0");
    }

    @Test
    void aListenersCloseWaitsForTheRepliesThatAClientIsWorkingOn() {
        Sinks.Empty<Void> go = Sinks.empty();
        CompletableFuture<List<String>> replies = new CompletableFuture<>();
        Listener listener = rig.listen(rig.server()
                .handle(c -> c.send(Flux.range(0, 10).map(Contract::numbered))
                        .then(all(c))
                        .doOnNext(replies::complete)
                        .doOnError(replies::completeExceptionally)
                        .then()));
        replyWhen(go.asMono(), rig.connect(listener)).subscribe();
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
        Connection client = rig.connect(listenAtServer(
                go.asMono(),
                (server, when) -> server.handle(c -> replyWhen(when, c).or(c.onDispose()))));
        askAndClose(client, go, client.close());
    }

    @Test
    void aCloseWaitsForALateReplyToANotification() {
        Sinks.Empty<Void> go = Sinks.empty();
        Rig.Pair pair = rig.pair();
        Connection server = pair.server();
        Mono<Void> when = go.asMono();
        ServerProcess.run(() -> server.notifications()
                .flatMap(i -> when.then(server.send(numbered(i))))
                .subscribe());
        await(rig.share(pair, 8).remote().writeWithImmediate(0, ByteBuffer.allocate(8), 7));

        CompletableFuture<Void> closed = pair.client().close().toFuture();
        await(Mono.delay(Duration.ofMillis(100)));
        go.tryEmitEmpty();

        assertThat(await(all(pair.client()))).containsExactly("7");
        await(closed);
    }

    @Test
    void aConnectionWhoseSubscriberThrowsAFatalErrorEnds() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = rig.listen(rig.server().doOnConnection(accepted::complete));
        LinkageError fatal = new LinkageError("thrown on purpose");
        fatal.setStackTrace(new StackTraceElement[0]);

        rig.keep(rig.client()
                .connect(listener.address())
                .flatMap(c -> {
                    throw fatal;
                })
                .subscribe());

        await(await(accepted).onDispose());
    }
}
