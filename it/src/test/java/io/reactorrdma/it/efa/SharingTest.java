package io.reactorrdma.it.efa;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.scenarios.ManyConnectionsServer;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Region;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;

/** A poller's connections share one of EFA's 256 queue pairs, and none may suffer for another. */
class SharingTest {
    private static Child echoServer() {
        List<String> command = Child.java(ManyConnectionsServer.OPTIONS);
        command.addAll(List.of(ManyConnectionsServer.class.getName(), TestTransport.freeAddress()));
        return new Child(new ProcessBuilder(command));
    }

    private static List<Connection> connect(ConnectionFixture fixture, String address, int count) {
        return await(Flux.range(0, count)
                .flatMap(i -> fixture.client().connect(address).map(fixture::keep), 16)
                .collectList());
    }

    private static void echo(List<Connection> connections, int length) {
        await(Flux.fromIterable(connections)
                .index()
                .flatMap(numbered -> {
                    byte[] sent = pattern(numbered.getT1(), length);
                    return numbered.getT2()
                            .send(Message.of(sent))
                            .then(numbered.getT2().receive().next())
                            .single()
                            .doOnNext(echo -> Checks.assertSame(echo.asByteArray(), sent));
                })
                .then());
    }

    private static long memoryOf(Child server) {
        server.type("");
        return Long.parseLong(Stream.generate(server::nextLine)
                .filter(line -> line.matches("\\d+"))
                .findFirst()
                .orElseThrow());
    }

    private static CompletableFuture<Void> flood(Connection connection) {
        connection.receive().onErrorComplete().subscribe();
        return connection.send(Flux.just(Message.of(new byte[60_000])).repeat()).toFuture();
    }

    @Test
    void aThousandConnectionsTakeLessThan256KibibytesEach() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);
                Child server = echoServer()) {
            String address = server.nextLine();
            long before = memoryOf(server);
            echo(connect(fixture, address, 1000), 200);
            long each = (memoryOf(server) - before) / 1000;
            System.out.println("A connection takes " + each + " bytes on EFA, with its share of the endpoints");
            assertThat(each).isLessThan(256 << 10);
        }
    }

    @Test
    void connectionsThatAreAbortedInFullFlowHarmNoOtherAndLeaveNothing() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);
                Child server = echoServer()) {
            String address = server.nextLine();
            List<Connection> others = connect(fixture, address, 2);
            long before = 0;
            for (int round = 0; round < 150; round++) {
                before = round == 50 ? memoryOf(server) : before;
                Connection aborted = connect(fixture, address, 1).get(0);
                CompletableFuture<Void> sending = aborted.send(
                                Flux.just(Message.of(new byte[60_000])).repeat())
                        .toFuture();
                await(aborted.receive().take(20).then());
                aborted.dispose();
                failure(RdmaException.class, sending);
                echo(others, 20_000);
            }
            assertThat(memoryOf(server) - before).isLessThan(16 << 20);
        }
    }

    @Test
    void aBusyConnectionLeavesTheOthersToThatPeerTheirTurn() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            RemoteRegion remote = fixture.share(fixture.pair(), 1 << 20).remote();
            Region source = fixture.region(fixture.clientSide, 1024);
            Disposable writing = Flux.range(0, Integer.MAX_VALUE)
                    .flatMap(i -> remote.write(i % 1024 * 1024L, source))
                    .subscribe();
            try {
                Listener listener = fixture.listen(fixture.server().handle(c -> c.send(c.receive())));
                echo(connect(fixture, listener.address().toString(), 3), 100_000);
            } finally {
                writing.dispose();
            }
        }
    }

    @Test
    void aPausedPeerHoldsUpNoOtherAndServesAgainWhenItResumes() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);
                Child paused = echoServer();
                Child healthy = echoServer()) {
            String address = paused.nextLine();
            List<Connection> others = connect(fixture, healthy.nextLine(), 2);
            List<Connection> stuck = connect(fixture, address, 150);
            echo(stuck, 100_000);
            paused.signal("STOP");
            List<CompletableFuture<Void>> floods =
                    stuck.stream().map(SharingTest::flood).toList();
            eventually("the floods have stalled", () -> fixture.meter("rdma.credit.stalls") >= stuck.size());
            echo(others, 1_000_000);
            stuck.forEach(Connection::dispose);
            floods.forEach(flood -> failure(RdmaException.class, flood));
            echo(others, 1_000_000);
            paused.signal("CONT");
            echo(connect(fixture, address, 2), 1_000_000);
            echo(others, 1_000_000);
        }
    }
}
