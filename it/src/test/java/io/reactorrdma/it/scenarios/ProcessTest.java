package io.reactorrdma.it.scenarios;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** The two ends at their end, and a process that starts others. */
public class ProcessTest extends Scenario {
    /** Starts children under verified traffic, and then one that outlives it while it is connected. */
    public static void main(String[] addresses) throws IOException, InterruptedException {
        RdmaClient client = Unhurried.client(Rdma.shared());
        Connection busy = await(client.connect(addresses[0]));
        CompletableFuture<Void> traffic = CompletableFuture.runAsync(() -> Exchange.verify(Rdma.shared(), busy));
        do {
            assertThat(new ProcessBuilder("true").start().waitFor()).isZero();
        } while (!traffic.isDone());
        await(traffic);
        await(client.connect(addresses[1]));
        System.out.println(new ProcessBuilder("sleep", "200").start().pid());
        Runtime.getRuntime().halt(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"POSIX_SPAWN", "FORK", "VFORK"})
    void childrenStartedUnderTrafficChangeNoDataAndKeepNoConnectionAlive(String mechanism) {
        assumeFalse(
                mechanism.equals("FORK") && System.getenv("ASAN_OPTIONS") != null,
                "a forked child can inherit a lock of AddressSanitizer's allocator, and wait for it for ever");
        var exchange = fixture.keep(Exchange.listen(fixture.serverSide, TestTransport.freeAddress()));
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        var idle = fixture.listen(fixture.server().doOnConnection(accepted::complete));
        List<String> command = Child.java(
                "-Djdk.lang.Process.launchMechanism=" + mechanism,
                ProcessTest.class.getName(),
                exchange.address().toString(),
                idle.address().toString());

        Child.Outcome parent = new Child(new ProcessBuilder(command)).outcome();

        assertThat(parent.status()).as(parent.text()).isZero();
        ProcessHandle orphan = ProcessHandle.of(
                        Long.parseLong(parent.lines().get(parent.lines().size() - 1)))
                .orElseThrow();
        try {
            Checks.failure(
                    ConnectionClosedException.class, await(accepted).receive().then());
            assertThat(orphan.isAlive()).isTrue();
        } finally {
            orphan.destroyForcibly();
        }
    }

    @Test
    void bothEndsSendALastMessageShutTheirOutputReadToTheEndAndClose() {
        ConnectionFixture.Pair pair = fixture.pair();

        var both = await(Mono.zip(finish(pair.client(), "from the client"), finish(pair.server(), "from the server")));

        assertThat(both.toList()).containsExactly(List.of("from the server"), List.of("from the client"));
    }

    private static Mono<List<String>> finish(Connection connection, String last) {
        return connection
                .send(Message.of(last))
                .then(connection.shutdownOutput())
                .then(connection.receive().map(Message::asString).collectList())
                .delayUntil(all -> connection.close());
    }
}
