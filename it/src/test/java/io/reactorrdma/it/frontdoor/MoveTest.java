package io.reactorrdma.it.frontdoor;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Proxy;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.ObjIntConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** From a front door to the device under test. Clients come through a proxy, so that shm does not find the server. */
class MoveTest {
    private static final Transport DEVICE = TestTransport.transport();
    private static final String HOST =
            Address.parse(TestTransport.freeAddress()).host();
    private static final Proxy.Filter UNCHANGED = (bytes, toServer) -> {};

    private final ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS, true);
    private final Log.Copy log = Log.copy();
    private final List<Connection> served = new CopyOnWriteArrayList<>();
    private final List<Transport> admitted = new CopyOnWriteArrayList<>();
    private final RdmaServer server = fixture.server()
            .admit(request -> Mono.fromRunnable(() -> admitted.add(request.transport())))
            .doOnConnection(served::add)
            .handle(c -> c.expose("word", fixture.region(fixture.serverSide, pattern(1, 8)), Access.READ)
                    .then(c.send(c.receive())));

    @AfterEach
    void checkForLeaks() {
        log.close();
        fixture.close();
    }

    private Listener listen(RdmaServer with, String host) {
        return fixture.keep(await(with.bind("rdma://" + host + ":0")));
    }

    private Address through(Listener listener, Proxy.Filter filter) {
        return fixture.keep(new Proxy(
                        Address.parse(
                                "rdma://" + HOST + ":" + listener.address().port()),
                        filter))
                .address();
    }

    private Connection connect(RdmaClient client, Address address, Transport expected) {
        Connection connection =
                fixture.keep(await(client.metadata("from", "here").connect(address)));
        assertThat(connection.transport()).as(log.all()).isEqualTo(expected);
        assertThat(connection.remoteAddress()).isEqualTo(address);
        Message message = Message.of(pattern(2, 20_000));
        assertSame(
                await(connection.send(message).then(connection.receive().next()))
                        .asByteArray(),
                message.asByteArray());
        assertSame(await(await(connection.remoteRegion("word")).read(0, 8)).array(), pattern(1, 8));
        assertThat(served.get(served.size() - 1).transport()).isEqualTo(expected);
        assertThat(served.get(served.size() - 1).metadata()).containsEntry("from", "here");
        return connection;
    }

    private static void stall(Duration time) {
        long end = System.nanoTime() + time.toNanos();
        while (System.nanoTime() < end) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
    }

    /** Has {@code change} alter the server's offer, given the index of its address. */
    private static Proxy.Filter changingTheOffer(ObjIntConsumer<byte[]> change) {
        return (bytes, toServer) -> {
            int index = new String(bytes, ISO_8859_1).indexOf(DEVICE + "://");
            if (!toServer && index >= 0) {
                change.accept(bytes, index);
            }
        };
    }

    @Test
    void aClientIsLetInOnceOnTheSocketAndThenHasOnePlaceAndNoSocket() {
        byte[] secret = pattern(3, 16);
        Address address = through(listen(server.secret(secret).maxConnections(1).maxHandshakes(1), HOST), UNCHANGED);
        Connection connection = connect(fixture.client().secret(secret), address, DEVICE);

        assertThat(connection.capabilities().isNative(Verb.READ)).isTrue();
        assertThat(admitted).containsExactly(Transport.TCP);
        eventually("the sockets have ended", () -> fixture.meter("rdma.connections.active", "transport", "tcp") == 0);
        assertThat(fixture.meter("rdma.connections.aborted")).isZero();
        assertThat(failure(
                        ConnectFailedException.class,
                        fixture.client().secret(secret).connect(address)))
                .hasMessageContaining("maxConnections");
        await(connection.close());
        assertThat(served).hasSize(1);
    }

    @Test
    void aWildcardOffersTheCardAndATcpClientIsOfferedNothing() {
        Prerequisites.machineWith("the guest, where a wildcard reaches nobody else", Boolean.getBoolean("it.guest"));
        Listener listener = listen(server, "0.0.0.0");
        Address onLoopback =
                Address.parse("rdma://127.0.0.1:" + listener.address().port());
        connect(fixture.client(), fixture.keep(new Proxy(onLoopback, UNCHANGED)).address(), DEVICE);
        connect(
                fixture.client(),
                Address.parse("tcp://" + HOST + ":" + listener.address().port()),
                Transport.TCP);
    }

    @Test
    void aMoveThatIsRefusedStaysOnTheSocketAndSaysWhy() {
        connect(
                fixture.client(),
                through(listen(server, HOST), changingTheOffer((bytes, index) -> bytes[index - 2]++)),
                Transport.TCP);

        log.await("fell back to tcp.");
        assertThat(log.all()).contains("Its devices take only clients of its front door");
        assertThat(fixture.meter("rdma.connections.fallbacks", "transport", "tcp"))
                .isOne();
        assertThat(fixture.meter("rdma.connections.opened", "transport", DEVICE.toString()))
                .isZero();
        assertThat(served).hasSize(1);
    }

    /** The proof comes before the time that is left (4), the ticket (8) and the length of the address (1). */
    @Test
    void aTicketWithoutItsProofLetsNobodyIn() {
        connect(
                fixture.client(),
                through(listen(server, HOST), changingTheOffer((bytes, index) -> bytes[index - 14]++)),
                Transport.TCP);
        assertThat(fixture.meter("rdma.connections.opened", "transport", DEVICE.toString()))
                .isEqualTo(2);
        assertThat(served).hasSize(1);
    }

    @Test
    void aDeviceThatIsSilentCostsHalfOfTheTimeThatIsLeft() throws IOException {
        assumeTrue(DEVICE == Transport.FABRIC, "it takes a device whose listener is a socket");
        try (ServerSocket mute = new ServerSocket(0, 1, InetAddress.getByName(HOST))) {
            Proxy.Filter misleading = changingTheOffer((bytes, index) -> ByteBuffer.wrap(bytes)
                    .put(index, ("fabric://" + HOST + ":" + mute.getLocalPort()).getBytes(UTF_8)));
            connect(
                    fixture.client().connectTimeout(Checks.PATIENCE),
                    through(listen(server, HOST), misleading),
                    Transport.TCP);
        }
        assertThat(log.all()).contains("fell back to tcp", "took more than");
    }

    @Test
    void aClientThatHasJoinedWaitsForTheServerPastHalfOfItsTime() {
        assumeTrue(DEVICE == Transport.FABRIC, "it is the same on every device");
        Duration timeout = Checks.PATIENCE.multipliedBy(2);
        RdmaServer late = server.doOnConnection(c -> stall(Checks.PATIENCE));
        connect(fixture.client().connectTimeout(timeout), through(listen(late, HOST), UNCHANGED), DEVICE);
    }

    @Test
    void aClientThatGoesStraightToTheCardIsToldTheAddressToUse() {
        assumeTrue(DEVICE == Transport.VERBS, "a provider's listener has a port of its own");
        int port = listen(server, HOST).address().port();
        assertThat(failure(ConnectFailedException.class, fixture.client().connect("verbs://" + HOST + ":" + port)))
                .hasMessageContainingAll("rdma://", Integer.toString(port));
        assertThat(admitted).isEmpty();
    }

    @Test
    void withTlsTheDeviceDoesNothingNativelyUnlessBothEndsTrustTheFabric() {
        RdmaServer secure = server.secure(Prerequisites.CERTIFICATES.context("server", "client"))
                .requireClientCertificate();
        RdmaClient client = fixture.client()
                .secure(Prerequisites.CERTIFICATES.context("client", "server"))
                .serverName("server");
        Address wary = through(listen(secure, HOST), UNCHANGED);
        Address trusting = through(listen(secure.trustFabric(), HOST), UNCHANGED);

        assertThat(connect(client.trustFabric(), wary, DEVICE).capabilities().isNative(Verb.READ))
                .isFalse();
        assertThat(connect(client, trusting, DEVICE).capabilities().isNative(Verb.READ))
                .isFalse();
        assertThat(fixture.meter("rdma.operations", "operation", "expose", "method", "native"))
                .isZero();
        assertThat(connect(client.trustFabric(), trusting, DEVICE)
                        .capabilities()
                        .isNative(Verb.READ))
                .isTrue();
        assertThat(served)
                .hasSize(3)
                .allSatisfy(one -> assertThat(one.peerCertificates()).hasSize(1));
    }

    @Test
    void aCancelAtAnyStepLeavesNothingBehind() {
        Listener listener = listen(server.handle(Connection::onDispose), HOST);
        for (int step = 1; step <= 4; step++) {
            CountDownLatch reached = new CountDownLatch(step);

            Address address = through(listener, (bytes, toServer) -> reached.countDown());
            Disposable connecting = fixture.client().connect(address).subscribe(Connection::dispose);
            eventually("it has come so far", () -> reached.getCount() == 0);
            connecting.dispose();
            eventually("all has ended", () -> fixture.meter("rdma.connections.active") == 0);
        }
    }
}
