package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Who is let in. Runs once on each transport. */
class AdmissionTest {
    private static final byte[] SECRET = "0123456789abcdef".getBytes(UTF_8);
    private static final byte[] OTHER_SECRET = "0123456789abcdeF".getBytes(UTF_8);

    private final ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    private String refusal(RdmaClient client, Listener listener) {
        return failure(ConnectFailedException.class, client.connect(listener.address()))
                .reason()
                .orElseThrow();
    }

    private void assertRefused(String reason, long count) {
        assertThat(fixture.meter("rdma.connections.refused", "reason", reason)).isEqualTo(count);
    }

    @Test
    void hooksDecideInTurnAndInTheirOwnTimeAndOnlyTheirReasonsAreShown() {
        List<String> served = new CopyOnWriteArrayList<>();
        Listener listener = fixture.listen(fixture.server()
                .admit(request -> Mono.delay(Duration.ofMillis(5))
                        .then(
                                request.metadata().containsKey("user")
                                        ? Mono.empty()
                                        : request.reject("Who\nare you? é")))
                .admit(request -> switch (request.metadata().get("user")) {
                    case "ann" -> Mono.empty();
                    case "long" -> request.reject("x".repeat(1 << 20));
                    default -> throw new IllegalStateException("a password");
                })
                .doOnConnection(c -> served.add(c.metadata().get("user"))));

        assertThat(refusal(fixture.client(), listener)).isEqualTo("Who?are you? é");
        assertThat(refusal(fixture.client().metadata("user", "long"), listener)).hasSize(500);
        assertThat(refusal(fixture.client().metadata("user", "bob"), listener)).doesNotContain("password");
        await(fixture.client()
                .metadata("user", "ann")
                .connect(listener.address())
                .flatMap(Connection::close));

        assertThat(served).containsExactly("ann");
        assertRefused("hook", 3);
    }

    @Test
    void aHookIsCancelledWhenItsClientLeavesOrItsListenerEnds() {
        AtomicInteger deciding = new AtomicInteger();
        Listener listener = fixture.listen(fixture.server()
                .admit(request -> Mono.<Void>never()
                        .doOnSubscribe(subscription -> deciding.incrementAndGet())
                        .doOnCancel(deciding::decrementAndGet)));
        RecordingSubscriber<Connection> leaves =
                RecordingSubscriber.of(fixture.client().connect(listener.address()));
        RecordingSubscriber<Connection> waits =
                RecordingSubscriber.of(fixture.client().connect(listener.address()));
        eventually("both wait", () -> deciding.get() == 2);

        leaves.cancel();
        eventually("one has left", () -> deciding.get() == 1);
        listener.dispose();
        eventually("none is left", () -> deciding.get() == 0);
        assertThat(waits.await().error()).isInstanceOf(ConnectFailedException.class);
    }

    @Test
    void onlyEndsWithTheSameSecretConnectAndNoHookSeesTheOthers() {
        AtomicInteger asked = new AtomicInteger();
        Listener guarded = fixture.listen(
                fixture.server().secret(SECRET).admit(request -> Mono.fromRunnable(asked::incrementAndGet)));

        assertThat(refusal(fixture.client(), guarded)).startsWith("Only the server has a secret");
        assertThat(refusal(fixture.client().secret(OTHER_SECRET), guarded)).startsWith("The secrets differ");
        assertThat(refusal(fixture.client().secret(SECRET), fixture.listen(fixture.server())))
                .startsWith("Only the client has");
        assertThat(asked).hasValue(0);
        assertRefused("secret", 3);

        await(fixture.client().secret(SECRET).connect(guarded.address()).flatMap(Connection::close));
        assertThat(asked).hasValue(1);
    }

    @Test
    @Tag("endpoints")
    void whatCannotBeCheckedIsRefusedAndNotLeftOpen() {
        RdmaServer endpoints = fixture.server().handleEndpoint(Endpoint::onDispose);

        assertThatThrownBy(() -> fixture.server().secret(new byte[15])).hasMessageContaining("16 or more");
        failure(InvalidArgumentException.class, endpoints.secret(SECRET).bind(TestTransport.freeAddress()));
        failure(
                InvalidArgumentException.class,
                endpoints.admit(request -> Mono.empty()).bind(TestTransport.freeAddress()));
        failure(InvalidArgumentException.class, fixture.client().secret(SECRET).endpoint(TestTransport.freeAddress()));
    }

    @Test
    void aClientPastTheLimitOnConnectionsIsRefusedUntilOneHasEnded() {
        BlockingQueue<Connection> accepted = new LinkedBlockingQueue<>();
        Listener listener = fixture.listen(fixture.server().maxConnections(2).doOnConnection(accepted::add));
        fixture.connect(listener);
        fixture.connect(listener);

        assertThat(refusal(fixture.client(), listener)).contains("maxConnections");
        assertRefused("limit", 1);
        await(accepted.element().close().then(accepted.element().onDispose()));
        fixture.connect(listener);
    }

    @Test
    void aClientPastTheLimitOnHandshakesIsRefusedUntilOneHasEnded() {
        CompletableFuture<Boolean> begun = new CompletableFuture<>();
        Sinks.Empty<Void> decided = Sinks.empty();
        Listener listener = fixture.listen(fixture.server().maxHandshakes(1).admit(request -> {
            begun.complete(true);
            return decided.asMono();
        }));
        RecordingSubscriber<Connection> slow = RecordingSubscriber.of(
                fixture.client().connect(listener.address()).map(fixture::keep));
        await(begun);

        assertThat(refusal(fixture.client(), listener)).contains("maxHandshakes");
        decided.tryEmitEmpty();
        assertThat(slow.await().error()).isNull();
        fixture.connect(listener);
    }

    @Test
    void aServerGivesUpOnAHandshakeAtItsOwnTimeout() {
        Listener listener = fixture.listen(
                fixture.server().connectTimeout(Duration.ofMillis(300)).admit(request -> Mono.never()));

        failure(ConnectFailedException.class, fixture.client().connect(listener.address()));
    }

    @Test
    void aGrantPastTheLowerLimitIsRefusedUntilOneIsRevoked() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().maxGrants(1), fixture.client());
        Mono<Grant> expose = pair.client().expose(fixture.region(fixture.clientSide, 8), Access.READ);
        Grant first = await(expose);

        assertThat(failure(LimitException.class, expose)).hasMessageContaining("maxGrants");
        await(first.revoke().then(expose));
    }

    @Test
    void theRemedyForTooManyGrantsCanBeFollowedAtTheHighestLimit() {
        ConnectionFixture.Pair pair = fixture.pair();
        Mono<Grant> expose = pair.client().expose(fixture.region(fixture.clientSide, 0), Access.READ);
        await(Flux.range(0, 4096).flatMap(i -> expose).then());

        assertThat(failure(LimitException.class, expose))
                .hasMessageContaining("Revoke")
                .hasMessageNotContaining("raise");
    }
}
