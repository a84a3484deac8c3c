package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;

/** What has broken other libraries. These run once on each transport. */
abstract class Fault {
    final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER, true);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    Listener echoServer() {
        return fixture.listen(fixture.server().handle(c -> c.send(c.receive())));
    }

    static void assertEchoes(Connection connection) {
        await(connection.send(Message.of("alive")));
        assertThat(await(connection.receive().next()).asString()).isEqualTo("alive");
    }

    /** Runs a program on the address under test, with these words before {@code java} and these options after it. */
    static Child.Outcome run(List<String> prefix, List<String> options, Class<?> main, String... arguments) {
        List<String> command = new ArrayList<>(prefix);
        command.addAll(Child.java("-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress()));
        command.addAll(options);
        command.add(main.getName());
        command.addAll(List.of(arguments));
        return new Child(new ProcessBuilder(command)).outcome(Checks.TIMEOUT.multipliedBy(3));
    }

    static String succeed(List<String> prefix, List<String> options, Class<?> main, String... arguments) {
        Child.Outcome outcome = run(prefix, options, main, arguments);
        assertThat(outcome.status()).as(outcome.text()).isZero();
        System.out.println(outcome.text());
        return outcome.text();
    }
}
