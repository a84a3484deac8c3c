package io.reactorrdma.it.scenarios;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.DatagramEndpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Region;
import java.io.File;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Unreliable datagrams. Nothing here is lost, because each waits for its receive to be posted. */
@Tag("endpoints")
class DatagramTest extends Scenario {
    /** Where connections are on TCP, datagrams are on libfabric's udp. */
    private static final String ADDRESS = TestTransport.freeAddress().replace("tcp://", "fabric://");

    private DatagramEndpoint left;
    private DatagramEndpoint right;
    private DatagramEndpoint.Peer toRight;
    private Region outgoing;
    private Region incoming;

    @BeforeEach
    void bindOrSeeItRefused() {
        Mono<DatagramEndpoint> bind =
                fixture.serverSide.datagramEndpoint(ADDRESS).map(fixture::keep);
        boolean present = TestTransport.transport() != Transport.SHM
                && !TestTransport.provider().contains("rxm");
        if (!present) {
            failure(UnsupportedException.class, bind);
        }
        assumeTrue(present, "it has no datagrams, and says so");
        left = await(bind);
        right = await(bind);
        toRight = await(left.peer(right.address()));
        await(right.peer(left.address()));
        outgoing = region(left.maxMessageSize());
        incoming = region(left.maxMessageSize());
    }

    /** Returns once the receive is on the device. */
    private CompletableFuture<Completion> posted(DatagramEndpoint endpoint) {
        CompletableFuture<Completion> received = endpoint.receive(incoming).toFuture();
        Checks.awaitIteration(endpoint.scheduler());
        return received;
    }

    @Test
    void pingPongAnswersTheSenderAtEveryLength() {
        for (int round = 0; round < ROUNDS; round++) {
            int length = 1 + (left.maxMessageSize() - 1) * round / (ROUNDS - 1);
            outgoing.put(0, pattern(round, length));
            CompletableFuture<Completion> ping = posted(right);
            await(left.send(toRight, outgoing.slice(0, length)));
            assertThat(bytesOf(incoming.slice(0, await(ping).length()))).isEqualTo(pattern(round, length));

            outgoing.put(0, pattern(~round, length));
            CompletableFuture<Completion> pong = posted(left);
            await(right.send(await(ping).sender().orElseThrow(), outgoing.slice(0, length)));
            assertThat(bytesOf(incoming.slice(0, await(pong).length()))).isEqualTo(pattern(~round, length));
        }
    }

    @Test
    void aSendWithImmediateArrivesOrIsRefused() {
        if (ADDRESS.startsWith("fabric")) {
            failure(UnsupportedException.class, left.sendWithImmediate(toRight, outgoing, 1));
            return;
        }
        for (int round = 0; round < ROUNDS; round++) {
            CompletableFuture<Completion> received = posted(right);
            outgoing.put(0, pattern(round, 100));
            await(left.sendWithImmediate(toRight, outgoing.slice(0, 100), ~round));

            assertThat(await(received).immediate()).hasValue(~round);
            assertThat(bytesOf(incoming.slice(0, 100))).isEqualTo(pattern(round, 100));
        }
    }

    @Test
    void aZeroLengthSendArrivesEmpty() {
        CompletableFuture<Completion> received = posted(right);
        await(left.send(toRight, outgoing.slice(0, 0)));

        assertThat(await(received).length()).isZero();
        assertThat(await(received).immediate()).isEmpty();
    }

    @Test
    void mistakesAreRefusedAndAnEndedEndpointTakesNothing() {
        failure(LimitException.class, left.send(toRight, region(left.maxMessageSize() + 1)));
        failure(LimitException.class, left.receive(region(left.maxMessageSize() - 1)));
        failure(InvalidArgumentException.class, right.send(toRight, outgoing));
        failure(InvalidArgumentException.class, left.peer("shm://other"));
        failure(ConnectFailedException.class, fixture.serverSide.datagramEndpoint(left.address()));
        Flux.range(0, 128)
                .flatMap(i -> left.receive(incoming).onErrorComplete())
                .subscribe();
        assertThat(failure(LimitException.class, left.receive(incoming))).hasMessageContaining("full");

        left.dispose();
        await(left.onDispose());

        failure(InvalidStateException.class, left.send(toRight, outgoing));
        failure(InvalidStateException.class, left.receive(incoming));
    }

    @Test
    void aStrangersDatagramThatIsTooLongFailsOneReceiveAndAnUnwantedOneCostsNoCpu() throws IOException {
        assumeTrue(TestTransport.transport() == Transport.TCP, "it takes a plain UDP socket");
        try (DatagramSocket stranger = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            stranger.connect(InetAddress.getLoopbackAddress(), right.address().port());
            stranger.send(new DatagramPacket(new byte[3000], 3000));
            stranger.send(new DatagramPacket(new byte[3], 3));
            Checks.awaitSleep(right.scheduler());

            failure(LimitException.class, right.receive(incoming));

            assertThat(await(right.receive(incoming)))
                    .returns(3L, Completion::length)
                    .matches(got -> got.sender().isEmpty());
        }
    }

    @Test
    void aReceiveMayBeLongerThanAnyDatagram() {
        for (int length : new int[] {left.maxMessageSize() + 1, 100_000}) {
            incoming = region(length);
            CompletableFuture<Completion> received = posted(right);
            outgoing.put(0, pattern(length, left.maxMessageSize()));
            await(left.send(toRight, outgoing));

            assertThat(bytesOf(incoming.slice(0, await(received).length()))).isEqualTo(bytesOf(outgoing));
        }
    }

    @Test
    void aDatagramThatTheKernelRefusesIsLostAndTheEndpointLivesOn() {
        assumeTrue(
                TestTransport.transport() == Transport.TCP
                        && left.address().host().startsWith("127."),
                "it is on loopback");
        // The socket may not broadcast, so nothing is sent.
        await(left.send(
                await(left.peer("fabric://127.255.255.255:" + right.address().port())), outgoing));

        CompletableFuture<Completion> received = posted(right);
        await(left.send(toRight, outgoing.slice(0, 7)));
        assertThat(await(received).length()).isEqualTo(7);
    }

    @Test
    void failedBindsLeakNoDescriptors() {
        int before = new File("/proc/self/fd").list().length;
        for (int i = 0; i < 50; i++) {
            failure(ConnectFailedException.class, fixture.serverSide.datagramEndpoint(left.address()));
        }
        assertThat(new File("/proc/self/fd").list()).hasSizeLessThan(before + 25);
    }
}
