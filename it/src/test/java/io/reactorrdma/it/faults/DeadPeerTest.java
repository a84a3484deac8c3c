package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.it.transport.Peer;
import io.reactorrdma.memory.Region;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** Peers that are killed, stopped or cut off. */
class DeadPeerTest extends Fault {
    private static final Duration BRIEF = Duration.ofMillis(500);

    @Test
    void aPeerKilledWithAThousandOperationsOutstandingFailsEachOnceAndLeavesNoFile() {
        try (Child peer = Child.of(Peer.class, "serve", TestTransport.freeAddress())) {
            Connection connection = fixture.keep(await(fixture.client().connect(peer.nextLine())));
            RemoteRegion remote = await(connection.remoteRegion("memory"));
            Region local = fixture.region(fixture.clientSide, 2 << 20);
            // The peer takes no notifications, so the one after these waits, and holds up the one-sided ones behind it.
            await(remote.writeWithImmediate(0, local.slice(0, 1), 0)
                    .repeat(1023)
                    .then());
            peer.signal("STOP");
            // What it has neither mapped nor open there, it cannot leave behind.
            assertThat(new Child(new ProcessBuilder("sh", "-c", "cd /proc/$0 && ls -l fd && cat maps", "" + peer.pid()))
                            .outcome()
                            .text())
                    .contains(NativeLibrary.isAvailable() ? "memfd:reactor-rdma-region" : "socket:")
                    .doesNotContain("/dev/shm/");
            List<Mono<?>> kinds = List.of(
                    remote.writeWithImmediate(0, local, 0),
                    connection.send(Message.of(local)),
                    remote.read(0, local),
                    remote.fetchAndAdd(0, 1),
                    connection.receive(7, 0));
            List<RecordingSubscriber<?>> all = new ArrayList<>();
            for (int i = 0; i < 1000; i++) {
                all.add(RecordingSubscriber.of(kinds.get(i % kinds.size())));
            }
            Checks.awaitIteration(connection.scheduler());
            assertThat(all).noneMatch(RecordingSubscriber::hasEnded);
            peer.close();

            await(connection.onDispose().then(local.idle()));
            assertThat(all)
                    .allSatisfy(one -> assertThat(one.await().error()).isInstanceOf(ConnectionClosedException.class));
        }
    }

    @Test
    void heartbeatsFindAStoppedPeer() {
        try (Child peer = Child.of(Peer.class, "serve", TestTransport.freeAddress())) {
            Connection connection = fixture.keep(
                    await(fixture.client().heartbeatTimeout(Checks.PATIENCE).connect(peer.nextLine())));
            assertEchoes(connection);
            peer.signal("STOP");
            RecordingSubscriber<?> waiting = RecordingSubscriber.of(connection.remoteRegion("never"));

            assertThat(failure(RdmaTimeoutException.class, connection.receive().then()))
                    .hasMessageContainingAll("silent", "heartbeatTimeout");
            assertThat(waiting.await().error()).isInstanceOf(ConnectionClosedException.class);
        }
    }

    @Test
    void aRetryingClientComesBackWithItsServer() {
        String address;
        BlockingQueue<Connection> connections = new LinkedBlockingQueue<>();
        try (Child first = Child.of(Peer.class, "serve", TestTransport.addressToReuse())) {
            address = first.nextLine();
            fixture.keep(fixture.client()
                    .connect(address)
                    .doOnNext(c -> connections.add(fixture.keep(c)))
                    .flatMap(c -> c.notifications().then())
                    .retryWhen(
                            Retry.backoff(Long.MAX_VALUE, Duration.ofMillis(10)).maxBackoff(BRIEF))
                    .subscribe());
            eventually("it has connected", () -> !connections.isEmpty());
            assertEchoes(connections.remove());
        }
        try (Child second = Child.of(Peer.class, "serve", address)) {
            assertThat(second.nextLine()).isEqualTo(address);
            eventually("it has connected again", () -> !connections.isEmpty());
            assertEchoes(connections.remove());
        }
    }
}
