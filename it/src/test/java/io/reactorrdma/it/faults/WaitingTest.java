package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.TestTransport;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;

/** What goes wrong is logged, and the timeouts of closing hold on a blocked poller. */
class WaitingTest extends Fault {
    private final Log.Copy log = Log.copy();

    @AfterEach
    void stopCopying() {
        log.close();
    }

    @Test
    void aBlockedPollerIsLoggedWithItsStackAndTheTimeoutsOfClosingHold() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = fixture.listen(
                fixture.server().closeTimeout(Duration.ofMillis(100)).doOnConnection(accepted::complete));
        fixture.connect(listener);
        fixture.pause(await(accepted).scheduler());

        assertThat(failure(RdmaTimeoutException.class, await(accepted).close())).hasMessageContaining("blocked");
        failure(RdmaTimeoutException.class, listener.close(Duration.ofMillis(100)));
        assertThat(log.complaints()).contains("has been blocked for a second", "ConnectionFixture.lambda$pause");
    }

    @Test
    void aLostClientAWrongSecretAndWhatAHandlerNeverTookAreLogged() {
        ConnectionFixture.Pair pair = fixture.pair();
        String client = pair.server().remoteAddress().toString();
        await(pair.client().send(Flux.range(0, 7).map(i -> Message.of("m"))));
        fixture.settle(pair);
        pair.client().dispose();
        Listener guarded = fixture.listen(fixture.server().secret(new byte[16]));
        failure(
                ConnectFailedException.class,
                fixture.client().secret(new byte[17 * 4]).connect(guarded.address()));

        log.await("Lost the client at " + client);
        log.await(client + " has ended, and never took 7 messages");
        log.await("The secrets differ");
        assertThat(client.equals("shm://pid-" + ProcessHandle.current().pid()))
                .isEqualTo(TestTransport.transport() == Transport.SHM);
    }
}
