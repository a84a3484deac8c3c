package io.reactorrdma;

import static io.reactorrdma.testing.Unhurried.WAIT;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.reactive.ConnectionSetup;
import io.reactorrdma.internal.reactive.DefaultConnection;
import io.reactorrdma.internal.reactive.ServerAccept;
import io.reactorrdma.testing.Unhurried;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class DefaultListenerTest {
    /** The test stands in the gap between the READY of one poller and the listener's hearing of it. */
    @Test
    void aDrainAnswersAClientThatIsConnectedBeforeTheListenerKnowsOfIt() throws Exception {
        Rdma rdma = Rdma.builder().pollers(1).build();
        try {
            CompletableFuture<DefaultConnection> opened = new CompletableFuture<>();
            DefaultListener listener = bindWithoutServing(rdma, opened);
            Connection client =
                    Unhurried.client(rdma).connect(listener.address()).block(WAIT);
            DefaultConnection server = opened.get(WAIT.toSeconds(), SECONDS);
            client.send(Message.of("asked")).block(WAIT);
            CompletableFuture<Message> reply = client.receive().single().toFuture();

            CompletableFuture<Void> drained =
                    listener.close(Duration.ofHours(1)).toFuture();
            // The address is free once the poller has been round.
            Mono.delay(Duration.ofNanos(1), server.scheduler()).repeat(2).blockLast(WAIT);
            assertThat(drained).isNotDone();
            server.scheduler()
                    .schedule(() ->
                            listener.serve(server, () -> server.receive().next().flatMap(server::send)));

            assertThat(reply.get(WAIT.toSeconds(), SECONDS).asString()).isEqualTo("asked");
            drained.get(WAIT.toSeconds(), SECONDS);
        } finally {
            rdma.dispose();
            rdma.onDispose().block(WAIT);
        }
    }

    private static DefaultListener bindWithoutServing(Rdma rdma, CompletableFuture<DefaultConnection> opened) {
        Settings settings =
                new Settings().connectTimeout(WAIT).heartbeatTimeout(WAIT).forConnections();
        ConnectionSetup setup = new ConnectionSetup(rdma.pollers(), settings, rdma.recorder());
        return (DefaultListener) DefaultListener.bind(
                        rdma.pollers(),
                        Address.parse("tcp://127.0.0.1:0"),
                        settings,
                        true,
                        (request, listener) -> ServerAccept.start(
                                setup, request, listener.limiter(), any -> Mono.empty(), opened::complete))
                .block(WAIT);
    }
}
