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
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.Watched;
import io.reactorrdma.it.support.Where;
import io.reactorrdma.memory.Access;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Who is let in. Runs once on each transport. */
class AdmissionTest {
    private static final byte[] SECRET = "0123456789abcdef".getBytes(UTF_8);
    private static final byte[] OTHER_SECRET = "0123456789abcdeF".getBytes(UTF_8);

    private final Rig rig = new Rig(Setup.TWO_POLLERS);

    @AfterEach
    void checkForLeaks() {
        rig.close();
    }

    private String refusal(RdmaClient client, Listener listener) {
        return failure(ConnectFailedException.class, client.connect(listener.address()))
                .reason()
                .orElseThrow();
    }

    private void assertRefused(String reason, long count) {
        assertThat(rig.meter("rdma.connections.refused", "reason", reason)).isEqualTo(count);
    }

    @Test
    void hooksDecideInTurnAndInTheirOwnTimeAndOnlyTheirReasonsAreShown() {
        List<String> served = new CopyOnWriteArrayList<>();
        Listener listener = rig.listen(rig.server()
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

        assertThat(refusal(rig.client(), listener)).isEqualTo("Who?are you? é");
        assertThat(refusal(rig.client().metadata("user", "long"), listener)).hasSize(500);
        assertThat(refusal(rig.client().metadata("user", "bob"), listener)).doesNotContain("password");
        await(rig.client().metadata("user", "ann").connect(listener.address()).flatMap(Connection::close));

        assertThat(served).containsExactly("ann");
        assertRefused("hook", 3);
    }

    @Test
    void aHookIsCancelledWhenItsClientLeavesOrItsListenerEnds() {
        AtomicInteger deciding = new AtomicInteger();
        Listener listener = rig.listen(rig.server()
                .admit(request -> Mono.<Void>never()
                        .doOnSubscribe(subscription -> deciding.incrementAndGet())
                        .doOnCancel(deciding::decrementAndGet)));
        Watched<Connection> leaves = Watched.of(rig.client().connect(listener.address()));
        Watched<Connection> waits = Watched.of(rig.client().connect(listener.address()));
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
        Listener guarded =
                rig.listen(rig.server().secret(SECRET).admit(request -> Mono.fromRunnable(asked::incrementAndGet)));

        assertThat(refusal(rig.client(), guarded)).startsWith("Only the server has a secret");
        assertThat(refusal(rig.client().secret(OTHER_SECRET), guarded)).startsWith("The secrets differ");
        assertThat(refusal(rig.client().secret(SECRET), rig.listen(rig.server())))
                .startsWith("Only the client has");
        assertThat(asked).hasValue(0);
        assertRefused("secret", 3);

        await(rig.client().secret(SECRET).connect(guarded.address()).flatMap(Connection::close));
        assertThat(asked).hasValue(1);
    }

    @Test
    void whatCannotBeCheckedIsRefusedAndNotLeftOpen() {
        RdmaServer endpoints = rig.server().handleEndpoint(Endpoint::onDispose);

        assertThatThrownBy(() -> rig.server().secret(new byte[15])).hasMessageContaining("16 or more");
        failure(InvalidArgumentException.class, endpoints.secret(SECRET).bind(Where.freeAddress()));
        failure(
                InvalidArgumentException.class,
                endpoints.admit(request -> Mono.empty()).bind(Where.freeAddress()));
        failure(InvalidArgumentException.class, rig.client().secret(SECRET).endpoint(Where.freeAddress()));
    }

    @Test
    void aClientPastTheLimitOnConnectionsIsRefusedUntilOneHasEnded() {
        BlockingQueue<Connection> accepted = new LinkedBlockingQueue<>();
        Listener listener = rig.listen(rig.server().maxConnections(2).doOnConnection(accepted::add));
        rig.connect(listener);
        rig.connect(listener);

        assertThat(refusal(rig.client(), listener)).contains("maxConnections");
        assertRefused("limit", 1);
        await(accepted.element().close().then(accepted.element().onDispose()));
        rig.connect(listener);
    }

    @Test
    void aClientPastTheLimitOnHandshakesIsRefusedUntilOneHasEnded() {
        CompletableFuture<Boolean> begun = new CompletableFuture<>();
        Sinks.Empty<Void> decided = Sinks.empty();
        Listener listener = rig.listen(rig.server().maxHandshakes(1).admit(request -> {
            begun.complete(true);
            return decided.asMono();
        }));
        Watched<Connection> slow =
                Watched.of(rig.client().connect(listener.address()).map(rig::keep));
        await(begun);

        assertThat(refusal(rig.client(), listener)).contains("maxHandshakes");
        decided.tryEmitEmpty();
        assertThat(slow.await().error()).isNull();
        rig.connect(listener);
    }

    @Test
    void aServerGivesUpOnAHandshakeAtItsOwnTimeout() {
        Listener listener =
                rig.listen(rig.server().connectTimeout(Duration.ofMillis(300)).admit(request -> Mono.never()));

        failure(ConnectFailedException.class, rig.client().connect(listener.address()));
    }

    @Test
    void aGrantPastTheLowerLimitIsRefusedUntilOneIsRevoked() {
        Rig.Pair pair = rig.pair(rig.server().maxGrants(1), rig.client());
        Mono<Grant> expose = pair.client().expose(rig.region(rig.clientSide, 8), Access.READ);
        Grant first = await(expose);

        assertThat(failure(LimitException.class, expose)).hasMessageContaining("maxGrants");
        await(first.revoke().then(expose));
    }

    @Test
    void theRemedyForTooManyGrantsCanBeFollowedAtTheHighestLimit() {
        Rig.Pair pair = rig.pair();
        Mono<Grant> expose = pair.client().expose(rig.region(rig.clientSide, 0), Access.READ);
        await(Flux.range(0, 4096).flatMap(i -> expose).then());

        assertThat(failure(LimitException.class, expose))
                .hasMessageContaining("Revoke")
                .hasMessageNotContaining("raise");
    }
}
