package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.internal.bootstrap.Settings;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Sinks;

class OrderOfBatchesTest extends Scripted {
    @Test
    void aNotificationFollowsTheMessagesOfABatchThatIsStillBeingFilled() {
        Simulation simulation = connected(new Settings(), new Settings());
        Connection client = simulation.client.connection;
        Connection server = simulation.server.connection;
        RemoteRegion remote = simulation.share(simulation.server.allocate(8));
        AtomicInteger received = new AtomicInteger();
        Outcome.of(server.receive(message -> received.incrementAndGet()));
        Outcome<Integer> receivedBefore = Outcome.of(server.notifications().map(value -> received.get()));
        Sinks.Many<Integer> values = Sinks.many().unicast().onBackpressureError();
        Outcome.of(client.send(values.asFlux(), (value, out) -> out.putInt(value)));
        // Until several are requested at a time.
        for (int i = 0; i < 15; i++) {
            values.tryEmitNext(i).orThrow();
            simulation.runUntilIdle();
        }

        values.tryEmitNext(15).orThrow();
        values.tryEmitNext(16).orThrow();
        simulation.client.loop.iterate(() -> {});
        values.tryEmitNext(17).orThrow();
        Outcome.of(remote.writeWithImmediate(0, ByteBuffer.allocate(8), 0));
        simulation.runUntilIdle();

        assertThat(receivedBefore.values).containsExactly(18);
    }
}
