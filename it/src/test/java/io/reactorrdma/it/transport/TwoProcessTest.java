package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Requester;
import io.reactorrdma.connection.CloseReason;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.memory.SlicePool;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** What takes a second process to show. Runs once on each transport. */
class TwoProcessTest {
    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    @Test
    void anIdlePollerSleepsTillAMessageAndAKilledPeerFailsEveryOperation() {
        try (Child peer = Child.of(Peer.class, "serve", TestTransport.freeAddress())) {
            Connection connection = fixture.keep(await(fixture.client().connect(peer.nextLine())));
            RemoteRegion remote = await(connection.remoteRegion("memory"));
            Region local = fixture.region(fixture.clientSide, pattern(1, 100_000));
            await(remote.write(5, local));
            Checks.assertSame(await(remote.read(5, 100_000)).array(), pattern(1, 100_000));

            awaitSleep(connection);
            await(connection.send(Message.of("wake up")));
            assertThat(await(connection.receive().next()).asString()).isEqualTo("wake up");

            // The peer takes no more messages, so most of these wait.
            List<CompletableFuture<Void>> operations = new ArrayList<>();
            for (int i = 0; i < 1000; i++) {
                operations.add(connection.send(Message.of(local)).toFuture());
            }
            CompletableFuture<Void> writes =
                    remote.write(0, local).repeat().then().toFuture();
            eventually("the sender stalls", () -> fixture.meter("rdma.credit.stalls", "credit", "window") > 0);
            peer.close();

            operations.subList(20, 1000).forEach(operation -> failure(ConnectionClosedException.class, operation));
            failure(ConnectionClosedException.class, writes);
            failure(ConnectionClosedException.class, connection.receive().then());
            await(local.idle());
            awaitSleep(connection);
        }
    }

    @Test
    void whenAServerIsKilledExactlyTheRequestsInFlightFailAndTheOthersGoToTheNext() {
        try (Child peer = Child.of(Peer.class, "hang", TestTransport.addressToReuse())) {
            String address = peer.nextLine();
            CompletableFuture<Connection> first = new CompletableFuture<>();
            Requester requester = fixture.keep(
                    fixture.client().doOnConnection(first::complete).requester(address));
            List<CompletableFuture<Message>> replies = IntStream.range(0, 10)
                    .mapToObj(i -> requester.request(Message.of("" + i)).toFuture())
                    .toList();
            List<String> taken = List.of(peer.nextLine(), peer.nextLine(), peer.nextLine());

            peer.close();
            assertThat(await(await(first).onClose()).kind()).isEqualTo(CloseReason.Kind.LOST);
            Queue<String> repeated = new ConcurrentLinkedQueue<>();
            fixture.keep(await(fixture.server()
                    .handle(c -> c.respond(request -> {
                        repeated.add(request.asString());
                        return Mono.just(request);
                    }))
                    .bind(address)));
            for (int i = 0; i < replies.size(); i++) {
                if (taken.contains("" + i)) {
                    assertThat(failure(ConnectionClosedException.class, replies.get(i))
                                    .outcome())
                            .isEqualTo(RdmaException.Outcome.UNKNOWN);
                } else {
                    assertThat(await(replies.get(i)).asString()).isEqualTo("" + i);
                }
            }
            assertThat(repeated).hasSize(7).doesNotContainAnyElementsOf(taken);
        }
    }

    private static void awaitSleep(Connection connection) {
        if (List.of("strict", "efa").contains(TestTransport.provider())) {
            return; // they have nothing to sleep on
        }
        Checks.awaitSleep(connection.scheduler());
    }

    @Test
    void aPeerStoppedInMidWriteCannotTouchWhatThePoolLendsNext() {
        SlicePool pool = fixture.pool(fixture.serverSide, Peer.SIZE);
        if (TestTransport.transport() != Transport.SHM) {
            stopAWriterAndLendAgain(pool); // It always has four writes under way.
            return;
        }
        // A shm peer copies by itself, and most stops catch it inside a copy. Every one of them must do no harm.
        assertThat(IntStream.range(0, 40).anyMatch(stop -> stopAWriterAndLendAgain(pool)))
                .as("whether a stop caught the peer inside a copy")
                .isTrue();
    }

    /** Returns whether the revoke had to give up on a copy. */
    private boolean stopAWriterAndLendAgain(SlicePool pool) {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = fixture.listen(
                fixture.server().revokeTimeout(Duration.ofMillis(100)).doOnConnection(accepted::complete));
        try (Child peer = Child.of(Peer.class, "write", listener.address().toString())) {
            Connection connection = await(accepted);
            CompletableFuture<Slice> exposed = new CompletableFuture<>();
            Grant grant = await(pool.withSlice(Peer.SIZE, slice -> {
                exposed.complete(slice);
                return connection.expose("memory", slice, Access.WRITE);
            }));
            // Until it is warm, and spends its time in copies.
            for (int i = 0; i < (TestTransport.transport() == Transport.SHM ? 100 : 1); i++) {
                await(exposed).putLongRelease(0, 0);
                eventually("a write lands", () -> await(exposed).getLongAcquire(0) != 0);
            }
            peer.signal("STOP");

            boolean caught = await(grant.revoke().thenReturn(false).onErrorReturn(RdmaTimeoutException.class, true));
            byte[] afterwards = await(pool.withSlice(
                    Peer.SIZE,
                    slice -> Mono.fromSupplier(() -> {
                                slice.put(0, new byte[Peer.SIZE]);
                                peer.signal("CONT");
                                assertThat(peer.nextLine()).isEqualTo("ended");
                                return bytesOf(slice);
                            })
                            .subscribeOn(Schedulers.boundedElastic())));
            Checks.assertSame(afterwards, new byte[Peer.SIZE]);
            return caught;
        }
    }
}
