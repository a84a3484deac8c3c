package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.refused;
import static io.reactorrdma.samples.check.cases.Expect.same;
import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import java.nio.ByteBuffer;
import java.util.List;

/** What must fail on a connection: with the right error, with no byte changed, and with the connection still of use. */
final class RefusalCases {
    private static final int LENGTH = 4096;
    private static final ByteBuffer EIGHT_BYTES = ByteBuffer.allocate(8).asReadOnlyBuffer();

    /** What the client tries. */
    private interface Attempt {
        void make(Connection connection, RemoteRegion remote);
    }

    private RefusalCases() {}

    static List<Case> all() {
        return List.of(
                refusal("refuse-out-of-bounds", RefusalCases::outOfBounds, Access.values()),
                refusal("refuse-missing-right", RefusalCases::changeWithoutTheRight, Access.READ),
                refusal("refuse-unreadable", RefusalCases::readWithoutTheRight, Access.WRITE),
                refusal("refuse-misaligned", RefusalCases::misaligned, Access.values()),
                refusal("refuse-durable-flush", RefusalCases::durableFlush, Access.values()),
                refusal("refuse-oversized-message", RefusalCases::oversized, Access.READ),
                new Case("refuse-revoked-grant", RefusalCases::revoke, RefusalCases::useRevoked),
                new Case(
                        "refuse-wrong-secret",
                        side -> side.listen(side.server().secret(side.data().secret())),
                        RefusalCases::wrongSecret));
    }

    private static Case refusal(String name, Attempt attempt, Access... rights) {
        return new Case(
                name,
                side -> {
                    Region memory = guarded(side);
                    expectNoHarm(side, side.expose(memory.slice(LENGTH, LENGTH), rights), memory);
                },
                side -> {
                    Connection connection = side.connect();
                    attempt.make(connection, value(connection.remoteRegion(Side.REGION)));
                    goOn(side, connection);
                });
    }

    /** Only the middle third of it is exposed. */
    private static Region guarded(Side side) {
        return side.region(side.data().bytes(0, 3 * LENGTH));
    }

    private static void goOn(Side side, Connection connection) {
        connection.send(Message.wrap(side.data().bytes(1, 100))).block();
    }

    private static void expectNoHarm(Side side, Connection connection, Region memory) {
        same("The next message", value(connection.receive().next()), side.data().bytes(1, 100));
        same("The region", memory, side.data().bytes(0, 3 * LENGTH));
    }

    private static void outOfBounds(Connection connection, RemoteRegion remote) {
        refused("A write past the end", remote.write(LENGTH - 7, EIGHT_BYTES), AccessException.class);
        refused("A write before the start", remote.write(-8, EIGHT_BYTES), AccessException.class);
        refused("A read past the end", remote.read(LENGTH - 7, 8), AccessException.class);
        refused("An atomic past the end", remote.fetchAndAdd(LENGTH, 1), AccessException.class);
    }

    private static void changeWithoutTheRight(Connection connection, RemoteRegion remote) {
        refused("A write without the right", remote.write(0, EIGHT_BYTES), AccessException.class);
        refused("An atomic without the right", remote.fetchAndAdd(0, 1), AccessException.class);
    }

    private static void readWithoutTheRight(Connection connection, RemoteRegion remote) {
        refused("A read without the right", remote.read(0, 8), AccessException.class);
    }

    private static void misaligned(Connection connection, RemoteRegion remote) {
        refused("A misaligned atomic", remote.fetchAndAdd(4, 1), AccessException.class);
        refused("A misaligned atomic write", remote.atomicWrite(1, 1), AccessException.class);
    }

    private static void durableFlush(Connection connection, RemoteRegion remote) {
        refused("A durable flush of plain memory", remote.flush(Flush.DURABLE), UnsupportedException.class);
    }

    /** Only the server has set the limit. */
    private static void oversized(Connection connection, RemoteRegion remote) {
        Message message = Message.wrap(new byte[Side.MAX_MESSAGE + 1]);
        refused("A message over the limit", connection.send(message), LimitException.class);
    }

    private static void revoke(Side side) throws InterruptedException {
        Connection connection = side.connect();
        Region memory = guarded(side);
        Grant grant = value(connection.expose(Side.REGION, memory, Access.values()));
        side.meet();
        grant.revoke().block();
        side.meet();
        expectNoHarm(side, connection, memory);
    }

    private static void useRevoked(Side side) throws InterruptedException {
        Connection connection = side.connect();
        RemoteRegion remote = value(connection.remoteRegion(Side.REGION));
        same(
                "A read before the revoke",
                value(remote.read(0, 3 * LENGTH)),
                side.data().bytes(0, 3 * LENGTH));
        side.meet();
        side.meet();
        refused("A write after the revoke", remote.write(0, EIGHT_BYTES), AccessException.class);
        refused("A read after the revoke", remote.read(0, 8), AccessException.class);
        goOn(side, connection);
    }

    private static void wrongSecret(Side side) throws InterruptedException {
        ConnectFailedException error = refused(
                "Connecting with the wrong secret",
                side.client().secret(side.data().bytes(0, 32)).connect(side.listener()),
                ConnectFailedException.class);
        Failure.require(
                Failure.oneLine(error).contains("secret"),
                "Connecting failed for another reason: " + Failure.oneLine(error));
    }
}
