package io.reactorrdma.it.tcp;

import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.internal.transport.tcp.Records;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Proxy;
import io.reactorrdma.it.support.RawPeer;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** Whatever comes to the port ends that one connection. */
class StrangersTest extends OnTcp {
    private final Listener listener = echo(fixture.server(), "rdma://127.0.0.1:0");
    private final Connection bystander = connect(
            fixture.client(),
            Address.parse("tcp://127.0.0.1:" + listener.address().port()));

    private static Socket call(Listener to) throws IOException {
        Socket socket = new Socket("127.0.0.1", to.address().port());
        socket.setSoTimeout((int) Checks.TIMEOUT.toMillis());
        return socket;
    }

    private static void awaitEnd(Socket socket) throws IOException {
        try {
            socket.getInputStream().readAllBytes();
        } catch (SocketException reset) {
            // That is an end too.
        }
    }

    private void sendAndAwaitEnd(byte[] bytes) throws IOException {
        try (Socket socket = call(listener)) {
            socket.getOutputStream().write(bytes);
            awaitEnd(socket);
        }
        assertEchoes(bystander, "alive");
    }

    private static byte[] request() {
        byte[] hello = RawPeer.hello(false);
        return ByteBuffer.allocate(Long.BYTES + Records.HEADER + hello.length)
                .order(LITTLE_ENDIAN)
                .putLong(Records.PREAMBLE)
                .putInt(Records.CONNECT)
                .putInt(hello.length)
                .putInt(0)
                .put(hello)
                .array();
    }

    @Test
    void randomBytesBeforeAndAfterARequestAreCutOffAndFewAreLogged() throws IOException {
        long started = System.nanoTime();
        for (int round = 0; round < 300; round++) {
            byte[] junk = pattern(Checks.SEED + round, 200);
            sendAndAwaitEnd(junk);
            try (Socket socket = call(listener)) {
                socket.getOutputStream().write(request());
                assertThat(socket.getInputStream().readNBytes(Long.BYTES + 1)).endsWith(Records.ACCEPT);
                socket.getOutputStream().write(junk);
                awaitEnd(socket);
            }
        }
        long seconds = Duration.ofNanos(System.nanoTime() - started).toSeconds();
        assertThat(log.all().lines().count()).isBetween(1L, 2 * (11 + seconds));
        assertThat(log.complaints().lines().filter(Log.withoutIncidentals())).isEmpty();
    }

    /** This is how libfabric's tcp provider began the request of a 0.1.0 client. */
    @Test
    void anOldClientIsLoggedAsAnotherVersion() throws IOException {
        sendAndAwaitEnd(ByteBuffer.allocate(80)
                .put(0, new byte[] {3, 0, 0, 48})
                .put(32, "RRDM".getBytes(UTF_8))
                .array());
        log.await("the versions differ: 0.1.0");
    }

    @Test
    void aLaterVersionIsToldOursAndAClientSaysThatTheyDiffer() {
        Proxy newer = fixture.keep(new Proxy(bystander.remoteAddress(), (bytes, toServer) -> bytes[4]++));
        assertThat(failure(ConnectFailedException.class, fixture.client().connect(newer.address())))
                .hasMessageContaining("The versions of reactor-rdma differ");
        log.await("The versions of reactor-rdma differ");
    }

    @Test
    void aLongPacketIsRefusedByItsHeaderUntilItsSenderIsLetIn() throws IOException {
        try (Socket socket = call(listener)) {
            socket.getOutputStream().write(request());
            socket.getInputStream().readNBytes(1);
            socket.getOutputStream()
                    .write(ByteBuffer.allocate(Records.HEADER)
                            .order(LITTLE_ENDIAN)
                            .putInt(Records.SEND)
                            .putInt(5000)
                            .array());
            awaitEnd(socket);
        }
        log.await("a packet is too long");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 5, 30, 68})
    void aClientThatStopsInItsHandshakeIsDroppedAtTheTimeout(int sent) throws IOException {
        try (Socket socket = call(echo(fixture.server().connectTimeout(Duration.ofMillis(200)), ANY_PORT))) {
            socket.getOutputStream().write(request(), 0, sent);
            awaitEnd(socket);
        }
        log.await("200 ms");
    }

    @Test
    void aHookThatFailsForEveryStrangerDoesNotFloodTheLog() {
        Listener failing = echo(fixture.server().admit(request -> Mono.error(new IllegalStateException())), ANY_PORT);
        long start = System.nanoTime();
        for (int i = 0; i < 50; i++) {
            failure(ConnectFailedException.class, fixture.client().connect(failing.address()));
        }
        long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
        assertThat(log.all()
                        .lines()
                        .filter(line -> line.contains("The hook that admits"))
                        .count())
                .isBetween(1L, 11 + seconds);
    }

    @Test
    void silentClientsMakeWayForOthers() throws IOException {
        List<Socket> silent = new ArrayList<>();
        try {
            for (int i = 0; i < 1025; i++) {
                silent.add(call(listener));
            }
            awaitEnd(silent.get(0));
            assertEchoes(connect(fixture.client(), bystander.remoteAddress()), "alive");
        } finally {
            for (Socket socket : silent) {
                socket.close();
            }
        }
    }

    @Test
    void aServerOfAnotherKindFailsTheConnectAndIsNamed() {
        byte[] answer = "HTTP/1.1 400 Bad Request".getBytes(UTF_8);
        Proxy web = fixture.keep(new Proxy(
                bystander.remoteAddress(),
                (bytes, toServer) ->
                        System.arraycopy(answer, 0, bytes, 0, toServer ? 0 : Math.min(bytes.length, answer.length))));
        assertThat(failure(ConnectFailedException.class, fixture.client().connect(web.address())))
                .hasMessageContainingAll(web.address().toString(), "It is not reactor-rdma's TCP");
    }
}
