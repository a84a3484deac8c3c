package io.reactorrdma.it.cards;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.pattern;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Uses a connection in ways that would bound a fast card, and prints what the stand-in was handed for each. */
final class Posts {
    static final int LONG = 64 << 20;

    private final ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS);
    private final Path file = Path.of(System.getenv("CARD_POSTS"));

    private Posts() {}

    public static void main(String[] arguments) throws IOException {
        Posts posts = new Posts();
        try (ConnectionFixture fixture = posts.fixture) {
            switch (arguments[0]) {
                case "streams" -> posts.streams();
                case "long" -> posts.longMessage();
                default -> posts.crowd(Integer.parseInt(arguments[0]));
            }
        }
    }

    private void record(String name, Runnable work) throws IOException {
        Files.writeString(file, "");
        work.run();
        System.out.println(name + "=" + String.join(",", Files.readAllLines(file)));
    }

    private static Mono<Void> stream(Connection from, int count, int length) {
        byte[] message = new byte[length];
        return from.send(Flux.range(0, count), (i, out) -> out.put(message)).subscribeOn(from.scheduler());
    }

    private void streams() throws IOException {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().receiveWindow(4 << 20), fixture.client());
        pair.server().receive(Slice::length).onErrorComplete().subscribe();
        Runnable steady = () -> {
            await(stream(pair.client(), 200_000, 100));
            fixture.settle(pair);
        };
        steady.run();
        record("steady", steady);
        Runnable resume = fixture.pause(pair.server().scheduler());
        Mono<Void> unanswered = stream(pair.client(), 40_000, 100).cache();
        record("unanswered", () -> {
            unanswered.onErrorComplete().subscribe();
            eventually("the sender has run out", () -> {
                Checks.awaitIteration(pair.client().scheduler());
                return pair.client().pendingBytes() > 0;
            });
            Checks.awaitSleep(pair.client().scheduler());
        });
        resume.run();
        await(unanswered);
        // The stand-in hides all completions after a bind, so the offer must need none to find room.
        fixture.settle(pair);
        Region memory = fixture.region(fixture.clientSide, 4096);
        record(
                "grant",
                () -> await(pair.server()
                        .remoteRegion(
                                await(pair.client().expose(memory, Access.READ)).descriptor())));
    }

    private void longMessage() throws IOException {
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server().maxMessageSize(LONG), fixture.client().maxMessageSize(LONG));
        Region source = fixture.region(fixture.clientSide, LONG);
        source.putLong(LONG - 8, 7);
        Sinks.Many<Boolean> inPlace = Sinks.many().replay().all();
        pair.server()
                .receive(message -> message.getLong(LONG - 8) == 7
                        && message.viewAsByteBuffer(ByteOrder.LITTLE_ENDIAN).isDirect())
                .onErrorComplete()
                .subscribe(inPlace::tryEmitNext);
        // The first ones make the write ring grow.
        await(pair.client()
                .send(Flux.just(Message.of(source)).repeat(2))
                .then(inPlace.asFlux().elementAt(2)));
        record(
                "long",
                () -> System.out.println("in place: "
                        + await(pair.client()
                                .send(Message.of(source))
                                .then(inPlace.asFlux().elementAt(3)))));
    }

    /** Every connection sends to one server of this process at once. */
    private void crowd(int count) throws IOException {
        int length = 60_000;
        AtomicInteger whole = new AtomicInteger();
        byte[] sent = pattern(1, length);
        Listener listener = fixture.listen(fixture.server()
                .handle(c -> c.receive(message -> Arrays.equals(bytesOf(message), sent))
                        .filter(same -> same)
                        .doOnNext(same -> whole.incrementAndGet())
                        .then()));
        Message message = Message.of(fixture.region(fixture.clientSide, sent));
        List<Connection> all = Flux.range(0, count)
                .flatMap(i -> fixture.client().connect(listener.address()).map(fixture::keep), 8)
                .collectList()
                .block(Checks.TIMEOUT.multipliedBy(4));
        for (int round = 1; round <= 2; round++) {
            int expected = round * count;
            record("round " + round, () -> {
                Flux.fromIterable(all).flatMap(c -> c.send(message), count).blockLast(Checks.TIMEOUT.multipliedBy(4));
                eventually("all have come whole", () -> whole.get() == expected);
            });
        }
    }
}
