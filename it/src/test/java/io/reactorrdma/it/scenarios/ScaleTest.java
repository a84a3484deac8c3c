package io.reactorrdma.it.scenarios;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Many connections, and little memory. */
class ScaleTest extends Scenario {
    private static final int COUNT = TestTransport.transport() == Transport.VERBS ? 200 : 1000;
    private static final int WINDOW = 1 << 20;
    private static final int LENGTH = 50_000;
    private static final boolean ON_SHM = TestTransport.transport() == Transport.SHM;

    @BeforeEach
    void leaveOutLibfabric() {
        assumeFalse(TestTransport.transport() == Transport.FABRIC, "a provider has buffers of its own");
    }

    private List<Connection> connect(String address, int count) {
        return await(Flux.range(0, count)
                .flatMap(i -> fixture.client().connect(address).map(fixture::keep), 16)
                .collectList());
    }

    private static void exchange(List<Connection> connections, int round, int length) {
        await(Flux.range(0, connections.size())
                .flatMap(
                        i -> {
                            byte[] sent = pattern(10_000L * round + i, length);
                            return Mono.zip(
                                            connections
                                                    .get(i)
                                                    .send(Message.of(sent))
                                                    .thenReturn(sent),
                                            connections.get(i).receive().next())
                                    .doOnNext(both ->
                                            Checks.assertSame(both.getT2().asByteArray(), sent));
                        },
                        connections.size())
                .then());
    }

    /** Sends to an echo server and never receives, until the windows of both ends are full. Returns its count. */
    private AtomicLong stall(Connection connection) {
        long before = received();
        AtomicLong sent = new AtomicLong();
        connection
                .send(Message.of(new byte[LENGTH]))
                .doOnSuccess(nothing -> sent.incrementAndGet())
                .repeat()
                .onErrorComplete()
                .subscribe();
        eventually("this end's window is full", () -> received() - before >= WINDOW / LENGTH - 1);
        eventually("the server holds messages that it cannot echo", () -> sent.get() * LENGTH > 3 * WINDOW / 2);
        eventually("this end stalls", () -> fixture.meter("rdma.credit.stalls", "credit", "window") > 0);
        return sent;
    }

    private long received() {
        return fixture.meter("rdma.operations", "operation", "receive");
    }

    private static long memoryOf(Child server) {
        server.type("");
        return Long.parseLong(server.nextLine());
    }

    @Test
    void oneServerHoldsManyConnectionsOfWhichTheIdleAreSmallAndAStalledOneStallsNoOther() {
        List<String> command = Child.java(ManyConnectionsServer.OPTIONS);
        command.addAll(List.of(ManyConnectionsServer.class.getName(), TestTransport.freeAddress()));
        try (Child server = new Child(new ProcessBuilder(command))) {
            String address = server.nextLine();
            List<Connection> first = connect(address, 10);
            for (int round = 0; round < 20; round++) {
                exchange(first, round, 200); // so that what is paid only once has been
            }
            long before = memoryOf(server);

            List<Connection> all = new ArrayList<>(connect(address, COUNT));
            for (int round = 0; round < 5; round++) {
                exchange(all, round, 200);
            }

            long each = (memoryOf(server) - before) / COUNT;
            System.out.println("An idle connection takes " + each + " bytes on " + TestTransport.transport());
            assertThat(each).isLessThan(TestTransport.transport() == Transport.TCP ? 32 << 10 : 64 << 10);
            AtomicLong sent = stall(all.remove(0));
            exchange(all, 6, 200);
            assertThat(sent.get())
                    .as("two windows, and the batch that the server's stream has asked for")
                    .isLessThanOrEqualTo(2 * (WINDOW / LENGTH + 1) + 256);
        }
    }

    @Test
    void aConnectionThatWasBusyGivesItsLargeBuffersBack() {
        assumeFalse(TestTransport.transport() == Transport.TCP, "it has a buffer only while it sends");
        List<Connection> all = connect(
                fixture.listen(fixture.server().handle(c -> c.send(c.receive())))
                        .address()
                        .toString(),
                12);
        eventually("they are seen with large buffers", () -> {
            exchange(all, 0, 300_000);
            return bufferBytes() > 16 << 20;
        });

        // On a queue pair, each poller keeps 4 MiB in reserve.
        eventually("they have shrunk", () -> bufferBytes() < (ON_SHM ? 1 << 20 : 9 << 20));

        exchange(all, 1, 100_000);
    }

    @Test
    void defaultSettingsWorkForAnOrdinaryUserWithEightMebibytesOfLockedMemory() {
        List<String> limited = Prerequisites.withMemlock(8 << 20);
        try (Exchange.Server server = Exchange.serve(limited, TestTransport.freeAddress())) {
            assertThat(Exchange.call(limited, server.address())).contains("verified over " + TestTransport.transport());
        }
    }

    /** On shm, what is resident of the rings, for each end that maps them. */
    private long bufferBytes() {
        if (!ON_SHM) {
            return fixture.meter("rdma.memory.registered");
        }
        try {
            return Pattern.compile("reactor-rdma-ring.*?Rss: *(\\d+)", Pattern.DOTALL)
                    .matcher(Files.readString(Path.of("/proc/self/smaps")))
                    .results()
                    .mapToLong(found -> Long.parseLong(found.group(1)) << 10)
                    .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
