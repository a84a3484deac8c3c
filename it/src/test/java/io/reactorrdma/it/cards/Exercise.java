package io.reactorrdma.it.cards;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Cards;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;

/** What each card has been seen to get wrong, in one short program. It prints the operations that were native. */
public final class Exercise {
    private static final byte[] NONE = {};

    private final ConnectionFixture fixture;

    private Exercise(ConnectionFixture fixture) {
        this.fixture = fixture;
    }

    /** Takes the cards to be, one after the other. */
    public static void main(String[] cards) throws IOException {
        Path log = Path.of(System.getenv("CARD_LOG"));
        for (String card : cards) {
            Files.writeString(Path.of(System.getenv("CARD")), card);
            Files.writeString(log, "");
            System.out.println("as " + card + ":");
            try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
                Exercise exercise = new Exercise(fixture);
                exercise.connections();
                exercise.endpoints();
            }
            System.out.println(Files.readString(log));
        }
    }

    /** Returns all that it prints as these cards. */
    public static String run(Path folder, List<String> cards) throws IOException {
        List<String> command = new ArrayList<>(List.of("env", "CARD_LOG=" + folder.resolve("log")));
        Path card = Files.writeString(folder.resolve("card"), cards.get(0));
        command.addAll(Cards.environment(Path.of(System.getProperty(Cards.SHIM)), card.toString()));
        command.addAll(
                Child.java("-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress(), Exercise.class.getName()));
        command.addAll(cards);
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.text();
    }

    private void connections() {
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server().ackTimeout(Duration.ofSeconds(2)),
                fixture.client().ackTimeout(Duration.ofSeconds(1)).trafficClass(104));
        Region source = fixture.region(fixture.clientSide, pattern(1, 100_000));
        List<Integer> lengths = List.of(0, 30, 3000, 100_000, 5);
        pair.client()
                .send(Flux.fromIterable(lengths).map(length -> Message.of(source.slice(0, length))))
                .subscribe();
        for (int length : lengths) {
            Checks.assertSame(await(pair.server().receive().next()).asByteArray(), bytesOf(source.slice(0, length)));
        }

        boolean atomics = pair.client().capabilities().isNative(Verb.FETCH_AND_ADD);
        Region target = fixture.keepRegion(
                fixture.serverSide.allocate(100_008, atomics ? Region.Atomics.DEVICE : Region.Atomics.CPU));
        ConnectionFixture.Shared shared = fixture.share(pair, target, Access.values());
        RemoteRegion remote = shared.remote();
        assertThat(await(remote.batch()
                        .write(8, source)
                        .writeWithImmediate(8, source.slice(0, 9), 7)
                        .fetchAndAdd(0, 5)
                        .fetchAndAdd(0, 0)
                        .execute()))
                .containsExactly(0L, 5L);
        assertThat(await(pair.server().notifications().next())).isEqualTo(7);
        Checks.assertSame(await(remote.read(8, 100_000)).array(), bytesOf(source));
        assertThat(await(fixture.share(fixture.pair(), target, Access.ATOMIC)
                        .remote()
                        .fetchAndAdd(0, 0)))
                .isEqualTo(5);
        await(shared.grant().revoke().then(pair.client().close()));
        System.out.println(Stream.of("write", "read", "write_with_immediate", "fetch_and_add")
                .filter(operation -> fixture.meter("rdma.operations", "operation", operation, "method", "native") > 0)
                .toList());
    }

    private List<Endpoint> connect() {
        CompletableFuture<Endpoint> accepted = new CompletableFuture<>();
        Listener listener = fixture.listen(fixture.server()
                .handleEndpoint(e ->
                        e.accept(NONE).doOnSuccess(done -> accepted.complete(e)).then(e.onDispose())));
        Endpoint client = fixture.keep(await(fixture.client().endpoint(listener.address())));
        await(client.connect(NONE));
        return List.of(await(accepted), client);
    }

    private void endpoints() {
        List<Endpoint> ends = connect();
        Endpoint client = ends.get(1);
        Region data = fixture.region(fixture.clientSide, pattern(2, 16));
        Region inbox = fixture.region(fixture.serverSide, 16);
        Window window = await(ends.get(0).expose(inbox, Access.READ, Access.WRITE));
        await(client.batch()
                .write(window.address(), window.key(), data)
                .write(window.address(), window.key(), data.slice(0, 0))
                .read(window.address(), window.key(), data.slice(0, 0))
                .execute());
        Region back = fixture.region(fixture.clientSide, 16);
        await(client.read(window.address(), window.key(), back));
        Checks.assertSame(bytesOf(back), bytesOf(data));
        if (client.maxInlineBytes() > 0 && client.maxSegments() > 1) {
            CompletableFuture<Completion> received = ends.get(0).receive(inbox).toFuture();
            Checks.awaitIteration(ends.get(0).scheduler()); // on iWARP, a send cannot wait for it

            await(client.batch()
                    .send(data.slice(0, 3), data.slice(8, 4))
                    .inline()
                    .execute());
            assertThat(await(received).length()).isEqualTo(7);
        }

        // A read, because on iWARP a write completes before the peer has seen it.
        System.out.println(failure(RdmaException.class, connect().get(1).read(window.address(), window.key(), back))
                .getMessage());
    }
}
