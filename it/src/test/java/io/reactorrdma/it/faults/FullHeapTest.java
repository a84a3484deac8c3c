package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.TestTransport;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;

/** A server whose heap is full for a while. */
class FullHeapTest extends Fault {
    private static final int WINDOW = Checks.endurance(1 << 20);

    /** An endless stream of numbers, and their echoes. */
    private static final class Echoes {
        final Connection connection;
        volatile long next;
        volatile boolean skipped;
        volatile boolean failed;

        Echoes(Connection connection) {
            this.connection = connection;
            connection.receive(echo -> echo.getLong(0)).subscribe(this::onEcho, error -> failed = true);
            Flux<Message> numbers = Flux.range(0, Integer.MAX_VALUE)
                    .map(i -> Message.wrap(ByteBuffer.allocate(100)
                            .putLong(Long.reverseBytes(i))
                            .array()));
            connection.send(numbers).onErrorComplete().subscribe();
        }

        private void onEcho(long number) {
            skipped |= number != next;
            next = number + 1;
        }

        static void awaitMoreOrAFailure(List<Echoes> all) {
            // Two windows hold fewer.
            long[] goals = all.stream().mapToLong(one -> one.next + WINDOW / 50).toArray();
            for (int i = 0; i < goals.length; i++) {
                Echoes one = all.get(i);
                long goal = goals[i];
                eventually("it goes on or fails", () -> one.failed || one.next > goal);
                assertThat(one.skipped).as("whether it has skipped a message").isFalse();
            }
        }
    }

    /** The longer time outlasts the poller's own wait for room. */
    @ParameterizedTest
    @ValueSource(strings = {"100", "3000"})
    void eachStreamGoesOnWholeOrFailsAndTheServerRecovers(String millis) {
        List<String> command = Child.java(
                "-Xmx48m",
                "-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress(),
                Starving.class.getName(),
                Integer.toString(WINDOW));
        try (Child server = new Child(new ProcessBuilder(command))) {
            String address = server.nextLine();
            List<Echoes> all = Stream.generate(() -> new Echoes(fixture.keep(
                            await(fixture.client().receiveWindow(WINDOW).connect(address)))))
                    .limit(8)
                    .toList();
            Echoes.awaitMoreOrAFailure(all);
            assertThat(all).noneMatch(echoes -> echoes.failed);

            server.type(millis);
            skipTo(server, "RECOVERED");

            Echoes.awaitMoreOrAFailure(all);
            Connection fresh = fixture.keep(await(fixture.client().connect(address)));
            assertEchoes(fresh);
            fresh.dispose();
            all.forEach(echoes -> echoes.connection.dispose());
            server.type("");
            skipTo(server, "ENDED");
        }
    }

    /** The word may come in the middle of a line of the log. */
    private static void skipTo(Child server, String wanted) {
        for (String line = server.nextLine(); !line.contains(wanted); line = server.nextLine()) {
            System.out.println(line);
        }
    }

    @Test
    @Tag("heavy")
    void aHeapOf256MebibytesHoldsTenThousandClientsOfAStalledHandlerAndThenServesThem() {
        // The other transports cannot have so many connections on this machine, and the budget is above them all.
        int count = TestTransport.transport() == Transport.SHM ? 10_000 : Checks.endurance(1000);
        List<String> command = Child.java(
                "-Xmx256m",
                "-XX:+ExitOnOutOfMemoryError",
                "-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress(),
                StalledServer.class.getName());
        try (Child server = new Child(new ProcessBuilder(command))) {
            String address = server.nextLine();
            Message message = Message.of(new byte[1000]);
            List<Connection> all = await(Flux.range(0, count)
                    .flatMap(i -> fixture.client().connect(address), 16)
                    .doOnNext(c -> c.send(Flux.just(message).repeat(49))
                            .then(c.shutdownOutput())
                            .subscribe())
                    .collectList());
            fixture.keep(Disposables.composite(all));
            fixture.settle(new ConnectionFixture.Pair(null, all.get(count - 1)));

            server.type("");

            assertThat(await(Flux.fromIterable(all)
                            .flatMap(Connection::receive, count)
                            .map(Message::asString)
                            .collectList()))
                    .hasSize(count)
                    .containsOnly("50");
        }
    }
}
