package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import reactor.core.publisher.Flux;

/** The promises of the library. Each subclass runs unchanged on every transport, in every {@link Setup}. */
@ParameterizedClass(name = "{0}")
@MethodSource("setups")
abstract class Contract {
    static final int ROUNDS = 100;
    static final int SMALL_WINDOW = 4096;

    @Parameter
    Setup setup;

    ConnectionFixture fixture;

    static Stream<Setup> setups() {
        String chosen = System.getProperty("it.setups");
        return chosen == null
                ? Stream.of(Setup.values())
                : Stream.of(chosen.toUpperCase(Locale.ROOT).split(",")).map(Setup::valueOf);
    }

    @BeforeEach
    void buildFixture() {
        fixture = new ConnectionFixture(setup);
    }

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    ConnectionFixture.Pair pairWithSmallWindow() {
        return fixture.pair(fixture.server().receiveWindow(SMALL_WINDOW), fixture.client());
    }

    /** Sends until a message must wait for the server's window, and returns how many went. */
    int fillWindow(ConnectionFixture.Pair pair) {
        int count = SMALL_WINDOW / (64 + 64);
        await(pair.client().send(Flux.range(0, count).map(i -> Message.of(pattern(i, 64)))));
        return count;
    }

    static Message numbered(int number) {
        return Message.of(Integer.toString(number));
    }

    static List<String> strings(int from, int count) {
        return IntStream.range(from, from + count).mapToObj(Integer::toString).toList();
    }

    static List<String> take(Connection connection, int count) {
        return await(connection.receive().take(count).map(Message::asString).collectList());
    }

    static void assertStillWorks(ConnectionFixture.Pair pair) {
        await(pair.client().send(Message.of("alive")));
        assertThat(take(pair.server(), 1)).containsExactly("alive");
    }
}
