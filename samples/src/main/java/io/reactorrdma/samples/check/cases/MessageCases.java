package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.equal;
import static io.reactorrdma.samples.check.cases.Expect.same;
import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Message;
import io.reactorrdma.memory.Region;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Messages on a connection. Each end sends to the other, and each sends different bytes. */
final class MessageCases {
    private static final int[] SIZES = {0, 1, 63, 2047, 2048, 65_537, (3 << 20) + 1};
    private static final int STREAMED = 500;
    private static final int FEW = 8;

    private MessageCases() {}

    static List<Case> all() {
        return List.of(
                new Case(Case.CONNECT, MessageCases::connect),
                new Case("send", side -> sizes(side, Message::wrap)),
                new Case("send-slice", MessageCases::slices),
                new Case("send-stream", MessageCases::stream),
                new Case("send-immediate", MessageCases::immediates),
                new Case("try-send", MessageCases::trySend),
                new Case("tags", MessageCases::tags));
    }

    private static byte[] ours(Side side, int round, int length) {
        return side.data().bytes(2 * round + (side.isServer() ? 0 : 1), length);
    }

    private static byte[] theirs(Side side, int round, int length) {
        return side.data().bytes(2 * round + (side.isServer() ? 1 : 0), length);
    }

    private static Message next(Connection connection) {
        return value(connection.receive().next());
    }

    private static void connect(Side side) throws InterruptedException {
        String word = Long.toString(side.data().word(0));
        Connection connection = side.connect(client -> client.metadata("word", word));
        equal("The metadata", connection.metadata(), Map.of("word", word));
    }

    private static void slices(Side side) throws InterruptedException {
        Region memory = side.rdma().allocate(SIZES[SIZES.length - 1]);
        sizes(side, bytes -> {
            memory.put(0, bytes);
            return Message.of(memory.slice(0, bytes.length));
        });
    }

    private static void sizes(Side side, Function<byte[], Message> maker) throws InterruptedException {
        Connection connection = side.connect();
        for (int round = 0; round < SIZES.length; round++) {
            Mono<Void> send = connection.send(maker.apply(ours(side, round, SIZES[round])));
            Message received = value(send.then(Mono.<Message>empty())
                    .mergeWith(connection.receive().next())
                    .singleOrEmpty());
            same("Message " + round, received, theirs(side, round, SIZES[round]));
        }
    }

    /** More than a window's worth, so that credit must come back. */
    private static void stream(Side side) throws InterruptedException {
        Connection connection = side.connect();
        Flux<Message> messages = Flux.range(0, STREAMED).map(round -> Message.wrap(ours(side, round, 11 * round)));
        Mono<Long> received = connection
                .receive()
                .take(STREAMED)
                .index((index, message) -> {
                    same("Message " + index, message, theirs(side, index.intValue(), 11 * index.intValue()));
                    return index;
                })
                .count()
                .doOnNext(count -> equal("The number of messages", count, (long) STREAMED));
        Mono.when(connection.send(messages), received).block();
    }

    private static void immediates(Side side) throws InterruptedException {
        Connection connection = side.connect();
        int[] immediates = {0, -1, Integer.MIN_VALUE, side.data().immediate(0)};
        for (int round = 0; round < immediates.length; round++) {
            Message message = Message.wrap(ours(side, round, 1000 * round));
            connection.send(message.withImmediate(immediates[round])).block();
            Message received = next(connection);
            same("Message " + round, received, theirs(side, round, 1000 * round));
            equal("The immediate", received.immediate(), OptionalInt.of(immediates[round]));
        }
    }

    private static void trySend(Side side) throws InterruptedException {
        Connection connection = side.connect();
        for (int round = 0; round < FEW; round++) {
            equal("The answer of trySend", connection.trySend(Message.wrap(ours(side, round, 100))), true);
        }
        for (int round = 0; round < FEW; round++) {
            same("Message " + round, next(connection), theirs(side, round, 100));
        }
    }

    private static void tags(Side side) throws InterruptedException {
        Connection connection = side.connect();
        long base = side.data().word(0) & ~3L;
        for (int round = 0; round < 4; round++) {
            connection
                    .send(Message.wrap(ours(side, round, 3000)).withTag(base + round))
                    .block();
        }
        same("The last tagged message", value(connection.receive(base + 3, 0)), theirs(side, 3, 3000));
        Envelope envelope = value(connection.peek(base + 1, 0));
        equal("The peeked tag", envelope.tag(), base + 1);
        equal("The peeked length", envelope.length(), 3000);
        equal("The answer of discard", value(connection.discard(base + 1, 0)), true);
        for (int round : new int[] {0, 2}) {
            Message oldest = value(connection.receive(base, 3));
            equal("The tag of the oldest match", oldest.tag(), OptionalLong.of(base + round));
            same("Message " + round, oldest, theirs(side, round, 3000));
        }
    }
}
