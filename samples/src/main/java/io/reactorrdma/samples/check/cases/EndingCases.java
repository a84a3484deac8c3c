package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.equal;
import static io.reactorrdma.samples.check.cases.Expect.refused;
import static io.reactorrdma.samples.check.cases.Expect.same;
import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.util.ArrayList;
import java.util.List;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The ways in which a grant, a stream and a connection end. */
final class EndingCases {
    private static final int COUNT = 20;
    private static final int LENGTH = 5000;
    private static final int GRANTS = 2048;
    private static final int GRANTS_AT_ONCE = 32;

    private EndingCases() {}

    static List<Case> all() {
        return List.of(
                new Case("revoke", EndingCases::lend, EndingCases::borrow),
                new Case("many-grants", EndingCases::lendMany, EndingCases::borrowMany),
                new Case("shutdown-output", EndingCases::answerAfterTheEnd, EndingCases::shutdownOutput),
                new Case("close", EndingCases::readAfterTheClose, EndingCases::close),
                new Case("abort", EndingCases::beCut, EndingCases::abort));
    }

    private static void lend(Side side) throws InterruptedException {
        Connection connection = side.connect();
        Region memory = side.rdma().allocate(LENGTH);
        for (int round = 0; round < 3; round++) {
            Grant grant = value(connection.expose(memory, Access.WRITE));
            connection.send(Message.of(grant.descriptor())).block();
            side.meet();
            grant.revoke().block();
            same("The region after revoke " + round, memory, side.data().bytes(round, LENGTH));
        }
    }

    private static void borrow(Side side) throws InterruptedException {
        Connection connection = side.connect();
        for (int round = 0; round < 3; round++) {
            byte[] descriptor = value(connection.receive().next()).asByteArray();
            value(connection.remoteRegion(descriptor))
                    .write(0, side.data().buffer(round, LENGTH))
                    .block();
            side.meet();
        }
    }

    /** Sends of mixed sizes move a bind to every place in the device's send queue. */
    private static void lendMany(Side side) throws InterruptedException {
        Connection connection = side.connect();
        Region memory = side.rdma().allocate((long) GRANTS * Long.BYTES);
        for (int first = 0; first < GRANTS; first += GRANTS_AT_ONCE) {
            List<Grant> grants = value(Flux.range(first, GRANTS_AT_ONCE)
                    .concatMap(round -> connection
                            .expose(memory.slice((long) round * Long.BYTES, Long.BYTES), Access.WRITE)
                            .delayUntil(grant -> connection.send(
                                    Flux.just(Message.of(grant.descriptor()), Message.of(filler(side, round))))))
                    .collectList());
            side.meet();
            Flux.fromIterable(grants).flatMap(Grant::revoke).blockLast();
        }
        for (int round = 0; round < GRANTS; round++) {
            same(
                    "The word of grant " + round,
                    memory.slice((long) round * Long.BYTES, Long.BYTES),
                    side.data().bytes(round, Long.BYTES));
        }
    }

    private static void borrowMany(Side side) throws InterruptedException {
        Connection connection = side.connect();
        for (int first = 0; first < GRANTS; first += GRANTS_AT_ONCE) {
            List<Mono<Void>> writes = new ArrayList<>();
            List<Message> messages =
                    value(connection.receive().take(2 * GRANTS_AT_ONCE).collectList());
            for (int i = 0; i < GRANTS_AT_ONCE; i++) {
                int round = first + i;
                same("Message " + round, messages.get(2 * i + 1), filler(side, round));
                writes.add(connection
                        .remoteRegion(messages.get(2 * i).asByteArray())
                        .flatMap(remote -> remote.write(0, side.data().buffer(round, Long.BYTES))));
            }
            Mono.when(writes).block();
            side.meet();
        }
    }

    private static byte[] filler(Side side, int round) {
        return side.data().bytes(round, Math.floorMod(side.data().immediate(round), 1 << (round % 13)));
    }

    private static Mono<Void> sendAll(Side side, Connection connection, int first) {
        return connection.send(
                Flux.range(first, COUNT).map(round -> Message.wrap(side.data().bytes(round, LENGTH))));
    }

    private static void readToTheEnd(Side side, Connection connection, int first) {
        List<Message> messages = value(connection.receive().collectList());
        equal("The number of messages", messages.size(), COUNT);
        for (int i = 0; i < COUNT; i++) {
            same("Message " + i, messages.get(i), side.data().bytes(first + i, LENGTH));
        }
    }

    private static void answerAfterTheEnd(Side side) throws InterruptedException {
        Connection connection = side.connect();
        readToTheEnd(side, connection, 0);
        sendAll(side, connection, COUNT).then(connection.shutdownOutput()).block();
    }

    private static void shutdownOutput(Side side) throws InterruptedException {
        Connection connection = side.connect();
        sendAll(side, connection, 0).then(connection.shutdownOutput()).block();
        readToTheEnd(side, connection, COUNT);
    }

    private static void readAfterTheClose(Side side) throws InterruptedException {
        Connection connection = side.connect();
        side.meet();
        readToTheEnd(side, connection, 0);
        connection.onDispose().block();
    }

    private static void close(Side side) throws InterruptedException {
        Connection connection = side.connect();
        sendAll(side, connection, 0).then(connection.close()).block();
        refused("A send after the close", connection.send(Message.of("late")), ConnectionClosedException.class);
        side.meet();
    }

    private static void beCut(Side side) throws InterruptedException {
        Connection connection = side.connect();
        side.meet();
        refused("Reading a cut stream to its end", connection.receive().then(), ConnectionClosedException.class);
    }

    private static void abort(Side side) throws InterruptedException {
        Connection connection = side.connect();
        side.meet();
        connection.dispose();
        connection.onDispose().block();
    }
}
