package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.Unhurried;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Sinks;

/**
 * What peers can make an {@code Rdma} hold. This one has a quarter of a MiB for windows, and an eighth for long
 * messages.
 */
class BudgetTest {
    private static final int BUDGET = 1 << 20;

    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);
    private final MeterRegistry meters = new SimpleMeterRegistry();
    private final Rdma small =
            Rdma.builder().memoryBudget(BUDGET).meterRegistry(meters).build();
    private final RdmaServer server = Unhurried.server(small);

    @AfterEach
    void checkForLeaks() {
        try {
            fixture.close();
            eventually(
                    "all of the budget is free",
                    () -> used("windows") + used("connections") + used("buffers") + used("assembly") == 0);
        } finally {
            small.dispose();
        }
    }

    private long used(String use) {
        return (long)
                meters.get("rdma.memory.budget.used").tag("use", use).gauge().value();
    }

    private long received() {
        return (long) meters.get("rdma.bytes")
                .tags(
                        "operation",
                        "receive",
                        "transport",
                        TestTransport.transport().toString())
                .functionCounter()
                .count();
    }

    private List<Connection> connect(Listener listener, int count) {
        return Stream.generate(() -> fixture.connect(listener)).limit(count).toList();
    }

    private void settle(Connection client) {
        fixture.settle(new ConnectionFixture.Pair(null, client));
    }

    @Test
    void sendersToAStalledHandlerWaitAndAllAreServedWhenItResumes() {
        Sinks.Empty<Void> resume = Sinks.empty();
        List<Connection> clients = connect(
                fixture.listen(server.handle(c -> resume.asMono()
                        .then(c.receive().count())
                        .flatMap(count -> c.send(Message.of(count.toString()))))),
                8);
        clients.forEach(c -> c.send(Flux.range(0, 500).map(i -> Message.of(new byte[1000])))
                .then(c.shutdownOutput())
                .subscribe());

        eventually("the windows have grown", () -> used("windows") > BUDGET / 5);
        clients.forEach(this::settle);
        assertThat(received()).isLessThanOrEqualTo(BUDGET / 4 + 8 * 4160);

        resume.tryEmitEmpty();
        clients.forEach(c -> assertThat(await(c.receive().single()).asString()).isEqualTo("500"));
    }

    @Test
    void aWindowGrowsWithoutDemandAndIsHandedBackOnceItIsIdle() {
        ConnectionFixture.Pair pair = fixture.pair(server, fixture.client());
        assertThat(used("windows")).isZero();

        await(pair.client().send(Message.of(new byte[100_000])));
        assertThat(used("windows")).isGreaterThan(90_000);

        await(pair.server().receive().next());
        eventually("it is handed back", () -> used("windows") < 4096);
        await(pair.client().send(Message.of(new byte[100_000])));
    }

    @Test
    void messagesLongerThanTheBudgetTakeTurns() {
        Queue<Long> held = new ConcurrentLinkedQueue<>();
        List<Connection> clients = connect(
                fixture.listen(server.handle(c ->
                        c.receive().concatMap(m -> c.send(Message.of("" + Arrays.hashCode(m.asByteArray())))))),
                4);
        Disposable watch = fixture.keep(
                Flux.interval(Duration.ofMillis(1)).onBackpressureDrop().subscribe(tick -> held.add(used("assembly"))));
        byte[] data = pattern(1, 2 * BUDGET);

        await(Flux.fromIterable(clients)
                .flatMap(c -> c.send(Message.wrap(data)).then(c.receive().next()))
                .doOnNext(reply -> assertThat(reply.asString()).isEqualTo("" + Arrays.hashCode(data)))
                .then());

        watch.dispose();
        assertThat(held).allMatch(bytes -> bytes <= data.length);
    }

    @Test
    void aClientPastTheBudgetIsRefusedWithTheRemedy() {
        Listener listener = fixture.listen(server);
        RdmaClient talkative = fixture.client().metadata("k", "v".repeat(16_000));

        assertThat(failure(
                        ConnectFailedException.class,
                        talkative
                                .connect(listener.address())
                                .map(fixture::keep)
                                .repeat(40)
                                .then()))
                .hasMessageContaining("memoryBudget");
        assertThat(used("connections")).isBetween(BUDGET / 3L, BUDGET / 2L);
    }

    @Test
    void whatAClientLeftBehindCountsUntilItsHandlerHasEnded() {
        Sinks.Empty<Void> resume = Sinks.empty();
        Connection client = fixture.connect(fixture.listen(server.handle(
                c -> c.onDispose().then(resume.asMono()).thenMany(c.receive()).then())));
        await(client.send(Message.of(new byte[100_000])).then(client.close()));
        eventually("its handler waits", () -> resume.currentSubscriberCount() == 1);
        assertThat(used("windows")).isGreaterThan(90_000);

        resume.tryEmitEmpty();
        eventually("it is free", () -> used("windows") == 0);
    }

    @Test
    void anEchoToAClientThatTakesNoRepliesStopsTakingItsMessages() {
        Connection client = fixture.keep(await(fixture.client()
                .receiveWindow(4096)
                .connect(fixture.listen(server.handle(c -> c.send(c.receive()))).address())));
        await(client.send(Message.of("short")).then(client.receive().next()));
        CompletableFuture<Void> sent = client.send(Flux.range(0, 50).map(i -> Message.of(new byte[100_000])))
                .toFuture();

        for (long before = -1; before != received(); settle(client), settle(client), settle(client)) {
            before = received();
        }
        assertThat(received()).isLessThan(BUDGET);

        await(client.receive().take(50).then());
        await(sent);
    }

    @Test
    void trySendRefusesOnceTheBudgetIsUsedUp() {
        ConnectionFixture.Pair pair = fixture.pair(server, fixture.client());
        Runnable resume = fixture.pause(pair.server().scheduler());
        int accepted = 0;
        while (pair.server().trySend(Message.of(new byte[1000]))) {
            accepted++;
        }
        resume.run();

        assertThat(accepted).isBetween(50, BUDGET / 4 / 1000 + 4);
        await(pair.client().receive().take(accepted).then());
    }

    @Test
    void longRepliesThatAreNotTakenKeepOtherLongMessagesWaiting() {
        Listener echo = fixture.listen(server.handle(c -> c.send(c.receive())));
        List<Connection> clients = Stream.generate(() ->
                        fixture.keep(await(fixture.client().receiveWindow(4096).connect(echo.address()))))
                .limit(8)
                .toList();
        clients.forEach(c -> c.send(Message.of(new byte[BUDGET / 2])).subscribe());

        eventually("a reply waits", () -> received() > 0);
        for (int round = 0; round < 10; round++) {
            clients.forEach(this::settle);
        }
        assertThat(received()).isLessThanOrEqualTo(2 * BUDGET);

        await(Flux.fromIterable(clients).flatMap(c -> c.receive().next()).then());
    }
}
