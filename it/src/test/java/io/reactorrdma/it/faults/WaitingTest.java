package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Watched;
import io.reactorrdma.it.support.Where;
import io.reactorrdma.testing.Unhurried;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What waits for long is logged, and a timeout holds whatever it waits for. */
class WaitingTest extends Fault {
    private final Log.Copy log = Log.copy();

    @AfterEach
    void stopCopying() {
        log.close();
    }

    /** These are one test because each takes five seconds. */
    @Test
    void aMistypedRegionAMessageAndANotificationThatWaitAreEachNamedOnce() {
        Rig.Pair pair = rig.pair(rig.server().receiveWindow(4096), rig.client());
        Watched.of(pair.client().remoteRegion("tab\nle"));
        Watched.of(pair.client().send(Message.of(new byte[10_000])));
        Watched.of(rig.share(pair, 8)
                .remote()
                .writeWithImmediate(0, ByteBuffer.allocate(8), 1)
                .repeat());

        for (String words : List.of("to expose \"tab?le\"", "to make room", "to take its notifications()")) {
            log.await(words);
            assertThat(log.complaints()).containsOnlyOnce(words);
        }
    }

    @Test
    void aBlockedPollerIsLoggedWithItsStackAndTheTimeoutsOfClosingHold() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener =
                rig.listen(rig.server().closeTimeout(Duration.ofMillis(100)).doOnConnection(accepted::complete));
        rig.connect(listener);
        rig.pause(await(accepted).scheduler());

        assertThat(failure(RdmaTimeoutException.class, await(accepted).close())).hasMessageContaining("blocked");
        failure(RdmaTimeoutException.class, listener.close(Duration.ofMillis(100)));
        assertThat(log.complaints()).contains("has been blocked for a second", "Rig.lambda$pause");
    }

    @Test
    void repliesThatMissTheCloseTimeoutNeverLookWhole() {
        Listener listener = rig.listen(
                rig.server().handle(c -> c.receive().concatMap(c::send).then(Mono.never())));
        Connection client =
                rig.keep(await(rig.client().closeTimeout(Checks.PATIENCE).connect(listener.address())));
        assertEchoes(client);

        await(client.close().onErrorComplete(RdmaTimeoutException.class));

        assertThat(failure(RdmaException.class, client.receive().then())).hasMessageContaining("closeTimeout");
    }

    @Test
    void aLostClientAWrongSecretAndWhatAHandlerNeverTookAreLogged() {
        Rig.Pair pair = rig.pair();
        String client = pair.server().remoteAddress().toString();
        await(pair.client().send(Flux.range(0, 7).map(i -> Message.of("m"))));
        rig.settle(pair);
        pair.client().dispose();
        Listener guarded = rig.listen(rig.server().secret(new byte[16]));
        failure(
                ConnectFailedException.class,
                rig.client().secret(new byte[17 * 4]).connect(guarded.address()));

        log.await("Lost the client at " + client);
        log.await(client + " has ended, and never took 7 messages");
        log.await("The secrets differ");
        assertThat(client.equals("shm://pid-" + ProcessHandle.current().pid()))
                .isEqualTo(Where.transport() == Transport.SHM);
    }

    @Test
    @Tag("heavy")
    void aClientThatTakesNoRepliesWhileOthersWaitForItsRoomIsCut() {
        Rdma small = rig.keep(Rdma.builder().memoryBudget(1 << 20).build());
        Listener echo = rig.listen(Unhurried.server(small).handle(c -> c.send(c.receive())));
        Connection deaf = rig.keep(await(rig.client().receiveWindow(4096).connect(echo.address())));
        Connection healthy = rig.connect(echo);
        await(deaf.send(Message.of(new byte[2 << 20])));

        await(healthy.send(Message.of(new byte[2 << 20])).then(healthy.receive().next()));

        log.await("nobody took its 2097152 bytes");
    }
}
