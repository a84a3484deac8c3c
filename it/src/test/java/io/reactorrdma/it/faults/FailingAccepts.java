package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.NoLeaks;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;

/** Under it/c/failing_allocator.c: fails each call of a server's first accept in turn, and then of a later one. */
final class FailingAccepts {
    private FailingAccepts() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        ByteBuffer countdown;
        try (FileChannel file = FileChannel.open(
                Path.of(System.getenv("COUNTDOWN")), StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            countdown =
                    file.map(FileChannel.MapMode.READ_WRITE, 0, Integer.BYTES).order(ByteOrder.nativeOrder());
        }
        failOne(countdown, 1000, false);
        Map<String, Integer> before = NoLeaks.census();
        for (boolean withBystander : new boolean[] {false, true}) {
            int calls = 0;
            while (failOne(countdown, calls + 1, withBystander)) {
                calls++;
            }
            assertThat(calls).isGreaterThan(1);
            System.out.println("Failed " + calls + " calls in turn");
        }
        NoLeaks.awaitNoMoreThan(before);
    }

    /** Returns whether an accept makes that many calls. */
    private static boolean failOne(ByteBuffer countdown, int call, boolean withBystander) {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Rdma victim = fixture.keep(
                    Rdma.builder().name("victim").meterRegistry(fixture.meters).build());
            Listener listener = await(
                    Unhurried.server(victim).handle(c -> c.send(c.receive())).bind(TestTransport.freeAddress()));
            Connection bystander = withBystander ? fixture.connect(listener) : null;

            countdown.putInt(0, call);
            await(fixture.client()
                    .connect(listener.address())
                    .map(fixture::keep)
                    .onErrorComplete(RdmaException.class));
            boolean failed = countdown.getInt(0) == 0;
            countdown.putInt(0, 0);

            Fault.assertEchoes(fixture.connect(listener));
            if (bystander != null) {
                Fault.assertEchoes(bystander);
            }
            return failed;
        }
    }
}
