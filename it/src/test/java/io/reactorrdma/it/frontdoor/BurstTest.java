package io.reactorrdma.it.frontdoor;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Flux;

/** Many clients at once, at a server that is another user's, so that shm does not reach it. */
class BurstTest {
    private static final int COUNT = 1000;

    /** Soft-iWARP's driver gives up on a server after a fixed time, in which an emulated CPU accepts only a few. */
    private static final int AT_ONCE = TestTransport.isIwarp() ? 8 : COUNT;

    /** Prints its address, and holds connections until its input ends. */
    public static void main(String[] arguments) throws IOException {
        System.out.println(Unhurried.server(Rdma.shared()).bindNow(arguments[0]).address());
        System.in.readAllBytes();
    }

    @Test
    @Timeout(1200)
    void aThousandClientsAllEndOnTheDevice() {
        List<String> command = new ArrayList<>(Prerequisites.anotherUser());
        command.addAll(Child.java(
                BurstTest.class.getName(),
                "rdma://" + Address.parse(TestTransport.freeAddress()).host() + ":0"));
        try (Child server = new Child(new ProcessBuilder(command));
                Log.Copy log = Log.copy();
                ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            String address = server.nextLine();
            if (TestTransport.isIwarp()) {
                // Nor does it wait for a server that has yet to load its classes.
                fixture.client()
                        .connect(address)
                        .doOnNext(Connection::dispose)
                        .repeat()
                        .any(connection -> connection.transport() == Transport.VERBS)
                        .block(Checks.TIMEOUT.multipliedBy(4));
            }
            Map<Transport, Long> ends = Flux.range(0, COUNT)
                    .flatMap(i -> fixture.client().connect(address).map(fixture::keep), AT_ONCE)
                    .timeout(Checks.TIMEOUT.multipliedBy(2))
                    .collect(Collectors.groupingBy(Connection::transport, Collectors.counting()))
                    .block();
            assertThat(ends).as(log.all()).isEqualTo(Map.of(TestTransport.transport(), (long) COUNT));
        }
    }
}
