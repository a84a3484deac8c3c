package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.soak.Footprint;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Connects and closes as often as its argument says, and fails if the process has grown. */
final class Churn {
    private Churn() {}

    public static void main(String[] arguments) {
        int count = Integer.parseInt(arguments[0]);
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Region memory = fixture.region(fixture.serverSide, 4096);
            Listener listener = fixture.listen(fixture.server()
                    .handle(c -> c.expose("memory", memory, Access.READ).then(c.send(c.receive()))));
            churn(fixture, listener, count / 10);
            Footprint.take();
            Footprint before = Footprint.take();
            churn(fixture, listener, count);
            Footprint after = Footprint.take();

            System.out.println("Before: " + before + "\nAfter " + count + ": " + after);
            assertThat(after.growthSince(before)).isEmpty();
        }
    }

    private static void churn(ConnectionFixture fixture, Listener listener, int count) {
        for (int done = 0; done < count; done += 50) {
            if (done % 1000 == 0) {
                System.out.println("Done: " + done); // The test's wait is for each line.
            }
            await(Flux.range(0, 50)
                    .flatMap(
                            i -> fixture.client()
                                    .connect(listener.address())
                                    .flatMap(c -> c.remoteRegion("memory")
                                            .flatMap(remote -> remote.read(0, 8))
                                            .then(i % 2 == 0 ? c.close() : Mono.fromRunnable(c::dispose))
                                            .then(c.onDispose())),
                            4)
                    .then());
        }
        eventually("the server has closed them all", () -> fixture.meter("rdma.connections.active") == 0);
    }
}
