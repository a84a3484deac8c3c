package io.reactorrdma.it.fuzz;

import static io.reactorrdma.it.support.Checks.SEED;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.RawPeer;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.ThrowingConsumer;

/** What holds after every round: nothing was logged, and a bystander on the same poller works. Nothing may leak. */
abstract class Fuzz {
    /** A frame that ends any connection that is still up, so that a round knows that all before it was read. */
    static final ByteBuffer LAST_STRAW = RawPeer.frame(99, 0);

    private static final int ROUNDS = Integer.getInteger("it.fuzzRounds", defaultRounds());

    final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);
    private Log.Copy log;

    /** A connection costs most in the guest, and then on ofi_rxm. */
    private static int defaultRounds() {
        if (Boolean.getBoolean("it.guest")) {
            return 8;
        }
        return TestTransport.provider().contains("rxm") ? 20 : 100;
    }

    @BeforeEach
    void watchTheLog() {
        try (Log.Copy first = Log.copy()) {
            SafeRunner.report(
                    new Throwable("Not a failure: this shows that the log is watched", null, false, false) {});
            assertThat(first.complaints()).contains("the log is watched");
        }
        log = Log.copy();
    }

    @AfterEach
    void checkForLeaks() {
        try {
            fixture.close();
            assertQuiet();
        } finally {
            log.close();
        }
    }

    /** A listener may tell of a client that it refused, and of the messages that one left. */
    private void assertQuiet() {
        assertThat(log.complaints()
                        .lines()
                        .filter(Log.withoutIncidentals())
                        .filter(line ->
                                !line.matches(".*(Cannot accept a connection on|never took|The RoCE MTU is).*")))
                .as("the log")
                .isEmpty();
    }

    void rounds(ThrowingConsumer<Mutator> round) {
        ConnectionFixture.Pair bystander = fixture.pair();
        SplittableRandom random = new SplittableRandom(SEED);
        for (int i = 0; i < ROUNDS; i++) {
            try {
                round.accept(new Mutator(random.split(), i == 0));
                await(bystander.client().send(Message.of("round " + i)));
                assertThat(await(bystander.server().receive().next()).asString())
                        .isEqualTo("round " + i);
                assertQuiet();
            } catch (Throwable e) {
                throw new AssertionError(
                        "Repeat this with --seed " + SEED + " -Dit.fuzzRounds=" + (i + 1) + ": " + e, e);
            }
        }
    }

    /** Waits for the end of a connection, and returns why it came. */
    static Throwable endOf(Connection connection) {
        await(connection.onDispose());
        return failure(ConnectionClosedException.class, connection.remoteRegion("any"))
                .getCause();
    }
}
