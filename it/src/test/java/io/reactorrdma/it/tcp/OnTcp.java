package io.reactorrdma.it.tcp;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Setup;
import org.junit.jupiter.api.AfterEach;

/** What is particular to a socket. */
abstract class OnTcp {
    static final String ANY_PORT = "tcp://127.0.0.1:0";

    final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER, true);
    final Log.Copy log = Log.copy();

    @AfterEach
    void checkForLeaks() {
        log.close();
        fixture.close();
    }

    Listener echo(RdmaServer server, String address) {
        return fixture.keep(await(server.handle(c -> c.send(c.receive())).bind(address)));
    }

    Connection connect(RdmaClient client, Address address) {
        return fixture.keep(await(client.connect(address)));
    }

    static void assertEchoes(Connection connection, String text) {
        assertThat(await(connection
                                .send(Message.of(text))
                                .then(connection.receive().next()))
                        .asString())
                .isEqualTo(text);
    }
}
