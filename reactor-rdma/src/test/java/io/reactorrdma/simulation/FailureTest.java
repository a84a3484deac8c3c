package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.memory.Region;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;

class FailureTest extends Scripted {
    /** A long slice fails while its first fragments are in flight, and so does not end at once. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whicheverStepFailsNoLaterMessageArrivesInPlaceOfALostOne(boolean asStream) {
        Set<Integer> arrivals = new HashSet<>();
        for (int step = 0; step < 60; step++) {
            Simulation simulation = connected(new Settings(), new Settings());
            Connection client = simulation.client.connection;
            Outcome<Integer> lengths =
                    Outcome.of(simulation.server.connection.receive().map(Message::length));
            Outcome.of(client.send(Message.of(new byte[500_000]))); // grows the window
            simulation.runUntilIdle();
            lengths.values.clear();
            AtomicInteger stepsLeft = new AtomicInteger(step);
            simulation.client.transport.beforeStep = () -> {
                if (stepsLeft.getAndDecrement() == 0) {
                    throw new LimitException(Simulation.ON_PURPOSE);
                }
            };

            Region data = simulation.client.allocate(200_000);
            List<Message> messages = List.of(
                    Message.of(new byte[1]), Message.of(data), Message.of(new byte[2]), Message.of(new byte[3]));
            if (asStream) {
                Outcome.of(client.send(Flux.fromIterable(messages)));
            } else {
                assertThat(messages).allMatch(client::trySend);
            }
            simulation.runUntilIdle();

            assertThat(lengths.values).isEqualTo(List.of(1, 200_000, 2, 3).subList(0, lengths.values.size()));
            arrivals.add(lengths.values.size());
        }
        assertThat(arrivals).contains(0, 4);
    }
}
