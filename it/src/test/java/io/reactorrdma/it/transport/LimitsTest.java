package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.File;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** The large and the many. Runs once on each transport. */
class LimitsTest {
    private final ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    @Test
    void aMessageOfTheDefaultLimitArrivesAndOneByteMoreIsRefused() {
        int limit = 64 << 20;
        ConnectionFixture.Pair pair = fixture.pair();
        Region data = fixture.region(fixture.clientSide, limit + 1);
        for (long at = 0; at < limit; at += 4096) {
            data.putLong(at, at + 1);
        }
        failure(LimitException.class, pair.client().send(Message.of(data)));
        pair.client().send(Message.of(data.slice(0, limit))).subscribe();
        assertThat(await(pair.server().receive().next())
                        .asByteBuffer()
                        .mismatch(data.slice(0, limit).asByteBuffer()))
                .isEqualTo(-1);
    }

    @Test
    @Tag("endpoints")
    void manyConnectionsAreSpreadOverThePollersAndIdleOnesStillWake() {
        Set<Thread> pollers = ConcurrentHashMap.newKeySet();
        Listener listener = fixture.listen(fixture.server().handle(c -> c.send(c.receive())));
        List<Connection> clients = await(fixture.client()
                .connect(listener.address())
                .map(fixture::keep)
                .repeat(29)
                .collectList());
        for (int round = 0; round < 3; round++) {
            for (Connection client : clients) {
                // Enough turns of the pollers for the others to go cold.
                Mono<String> echo = client.send(Message.of("r" + round))
                        .then(client.receive().next())
                        .map(Message::asString);
                assertThat(await(echo.repeat(TestTransport.transport() == Transport.SHM ? 200 : 0)
                                .last()))
                        .isEqualTo("r" + round);
            }
        }
        for (int i = 0; i < 2; i++) {
            Scheduler scheduler = await(
                            fixture.client().endpoint(listener.address()).map(fixture::keep))
                    .scheduler();
            pollers.add(await(Mono.fromSupplier(Thread::currentThread).subscribeOn(scheduler)));
        }
        assertThat(pollers).hasSize(2);
    }

    @Test
    @Tag("endpoints")
    void closingInTheMiddleOfALongReadHarmsNoOtherConnection() {
        Region source = fixture.region(fixture.serverSide, 32 << 20);
        Region target = fixture.region(fixture.clientSide, source.length());
        source.putLong(0, 1);
        Listener echo = fixture.keep(Exchange.listen(fixture.serverSide, TestTransport.freeAddress()));
        for (int round = 0; round < 4; round++) {
            CompletableFuture<Window> exposed = new CompletableFuture<>();
            Listener listener = fixture.listen(fixture.server()
                    .handleEndpoint(endpoint -> endpoint.accept(new byte[0])
                            .then(endpoint.expose(source, Access.READ))
                            .doOnNext(exposed::complete)
                            .then(endpoint.onDispose())));
            Endpoint reader = await(fixture.client().endpoint(listener.address()));
            await(reader.connect(new byte[0]));
            target.putLong(0, 0);
            reader.read(await(exposed).address(), await(exposed).key(), target)
                    .onErrorComplete()
                    .subscribe();
            await(Mono.fromSupplier(() -> target.getLongAcquire(0))
                    .subscribeOn(reader.scheduler())
                    .repeat()
                    .filter(first -> first != 0)
                    .doOnNext(first -> reader.dispose())
                    .next());
            await(reader.onDispose());
        }
        for (int round = 0; round < 2; round++) {
            Exchange.verify(fixture.clientSide, fixture.connect(echo));
        }
    }

    @Test
    void anRdmaGivesBackEveryDescriptorAndThread() {
        Runnable life = () -> {
            try (ConnectionFixture another = new ConnectionFixture(Setup.MASKED)) {
                for (int i = 0; i < 5; i++) {
                    ConnectionFixture.Pair pair = another.pair();
                    await(another.share(pair, 8).remote().fetchAndAdd(0, 1));
                    await(i % 2 == 0 ? pair.client().close() : Mono.fromRunnable(pair.server()::dispose));
                }
            }
        };
        life.run(); // system libraries keep some from their first use
        long descriptors = count("/proc/self/fd");
        life.run();
        eventually("the descriptors are closed", () -> count("/proc/self/fd") <= descriptors);
        eventually(
                "the pollers have exited",
                () -> Thread.getAllStackTraces().keySet().stream()
                                .filter(thread -> thread.getName().contains("-poller-"))
                                .count()
                        == 2);
    }

    private static long count(String folder) {
        return new File(folder).list().length;
    }
}
