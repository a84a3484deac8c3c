package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.soak.Footprint;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Much at once, and then nothing. */
class LoadTest extends Fault {
    @ParameterizedTest
    @ValueSource(strings = {"sends", "stall", "stall with unmatched tags"})
    @Tag("heavy")
    void tenMillionMessagesPassThroughAHeapOf64Mebibytes(String how) {
        String count = Integer.toString(Checks.endurance(10_000_000));

        assertThat(succeed(List.of(), Footprint.STEADY_JVM, Flood.class, how, count))
                .contains("All " + count + " arrived");
    }

    @Test
    void aDeepBurstStraightAfterConnectingNeverFindsTheReceiverNotReady() throws IOException {
        assumeTrue(TestTransport.transport() == Transport.VERBS, "only a device tells a sender to wait");
        Path refusals = Path.of("/sys/class/infiniband/rxe0/ports/1/hw_counters/send_rnr_err");
        Prerequisites.machineWith("Soft-RoCE, which counts that", Files.exists(refusals));
        String before = Files.readString(refusals);

        aDeepBurstStraightAfterConnectingArrivesWhole();

        assertThat(Files.readString(refusals)).isEqualTo(before);
    }

    @Test
    void aDeepBurstStraightAfterConnectingArrivesWhole() {
        Listener listener = echoServer();
        List<Message> echoes = await(fixture.client()
                .connect(listener.address())
                .map(fixture::keep)
                .flatMapMany(c -> Flux.range(0, 2000)
                        .flatMap(i -> c.send(Message.of(pattern(i, 400))), 2000)
                        .cast(Message.class)
                        .mergeWith(c.receive().take(2000)))
                .collectList());

        for (int i = 0; i < 2000; i++) {
            assertSame(echoes.get(i).asByteArray(), pattern(i, 400));
        }
    }

    private ConnectionFixture.Pair withNoHeartbeats(int queueDepth) {
        return fixture.pair(
                fixture.server()
                        .heartbeatTimeout(Duration.ZERO)
                        .queueDepth(queueDepth)
                        .receiveWindow(4096),
                fixture.client().heartbeatTimeout(Duration.ZERO).queueDepth(queueDepth));
    }

    @Test
    void tenThousandOperationsAtOnceGetThroughTheSmallestQueues() {
        ConnectionFixture.Pair pair = withNoHeartbeats(1);
        ConnectionFixture.Shared shared = fixture.share(pair, 16);
        CompletableFuture<Long> received =
                pair.server().receive().take(2500).count().toFuture();
        List<Mono<?>> kinds = List.of(
                shared.remote().fetchAndAdd(0, 1),
                shared.remote().write(8, ByteBuffer.allocate(8)),
                shared.remote().read(8, 8),
                pair.client().send(Message.of("m")));

        await(Flux.range(0, 10_000).flatMap(i -> kinds.get(i % 4), 10_000).then());
        assertThat(await(received)).isEqualTo(2500);
        assertThat(shared.region().getLong(0)).isEqualTo(2500);
    }

    /** A poller takes 256 completions at a time, and its transports 16 or 64. */
    @ParameterizedTest
    @ValueSource(ints = {17, 65, 257})
    void aBurstOneLongerThanAPollEndsWithNoFurtherTraffic(int count) {
        ConnectionFixture.Pair pair = withNoHeartbeats(512);
        ConnectionFixture.Shared shared = fixture.share(pair, count);
        Runnable resume = fixture.pause(pair.client().scheduler());
        CompletableFuture<Void> writes = Flux.range(0, count)
                .flatMap(i -> shared.remote().writeWithImmediate(i, ByteBuffer.wrap(new byte[] {1}), i), count)
                .then()
                .toFuture();
        resume.run();

        await(writes);
        assertThat(await(pair.server().notifications().take(count).last())).isEqualTo(count - 1);
        assertThat(bytesOf(shared.region())).containsOnly(1);
    }

    @Test
    void atomicsOfClientsOnDifferentTransportsAddUpExactly() {
        long delta = 0x0102030405060708L;
        Region counter = fixture.region(fixture.serverSide, 8);
        RdmaServer server = fixture.server()
                .handle(c -> c.expose("counter", counter, Access.ATOMIC).then(c.onDispose()));

        List<Long> olds = await(Flux.just(
                        TestTransport.freeAddress(),
                        "shm://atomics-" + ProcessHandle.current().pid(),
                        "tcp://127.0.0.1:0")
                .flatMap(address -> server.bind(address).map(fixture::keep))
                .flatMap(
                        listener -> fixture.client().connect(listener.address()).map(fixture::keep))
                .flatMap(c -> c.remoteRegion("counter"))
                .collectList()
                .flatMapMany(Flux::fromIterable)
                .flatMap(remote -> Flux.range(0, 1000).flatMap(i -> remote.fetchAndAdd(0, delta), 8))
                .collectList());

        assertThat(new HashSet<>(olds))
                .isEqualTo(LongStream.range(0, 3000).mapToObj(i -> i * delta).collect(Collectors.toSet()));
        assertThat(counter.getLong(0)).isEqualTo(3000 * delta);
    }

    @Test
    void aPollerSleepsBeforeAndAfterAPeerDisconnectsAndTheNextMessageWakesIt() {
        BlockingQueue<Connection> accepted = new LinkedBlockingQueue<>();
        Listener listener =
                fixture.listen(fixture.server().doOnConnection(accepted::add).handle(c -> c.send(c.receive())));
        Connection stays = fixture.connect(listener);
        Connection goes = fixture.connect(listener);
        assertEchoes(goes);
        Checks.awaitSleep(accepted.element().scheduler());
        goes.dispose();
        eventually("it is gone", () -> fixture.meter("rdma.connections.active") == 2);

        Checks.awaitSleep(accepted.element().scheduler());
        Checks.awaitSleep(stays.scheduler());
        assertEchoes(stays);
    }
}
