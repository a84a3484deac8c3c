package io.reactorrdma.it.hosts;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Setup;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code rdma://} and {@code fabric://} addresses do on loopback. */
class OneAddressTest {
    private final ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS);

    /** Before the count of descriptors, as librdmacm keeps a device open for life. */
    @BeforeAll
    static void openTheDevices() {
        Rdma.info();
    }

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    private Listener listen(String address) {
        return fixture.keep(Exchange.listen(fixture.serverSide, address));
    }

    private Transport verify(String address) {
        Connection connection = await(fixture.client().connect(address));
        Exchange.verify(fixture.clientSide, connection);
        return connection.transport();
    }

    @ParameterizedTest
    @ValueSource(strings = {"127.0.0.1", "[::1]", "LocalHost", "127.0.0.9"})
    void oneListenerServesShmAndTcpOnOnePort(String host) {
        Listener listener = listen(" RDMA://" + host + ":0 ");
        String authority = host + ":" + listener.address().port();

        assertThat(listener.address().toString()).isEqualToIgnoringCase("rdma://" + authority);
        assertThat(verify(authority)).isEqualTo(Transport.SHM);
        assertThat(verify("tcp://" + authority)).isEqualTo(Transport.TCP);
        assertThat(verify("fabric://" + authority)).isEqualTo(Transport.TCP);
        assertThat(fixture.connect(listener).remoteAddress()).isEqualTo(listener.address());
        assertThat(fixture.meter("rdma.connections.fallbacks")).isZero();
    }

    @Test
    void connectionsAndEndpointsFallBackAndAreCounted() {
        String authority =
                "127.0.0.1:" + listen("fabric://127.0.0.1:0").address().port();

        assertThat(verify(authority)).isEqualTo(Transport.TCP);
        Endpoint endpoint = fixture.keep(await(fixture.client().endpoint(authority)));

        assertThat(endpoint.transport()).isEqualTo(Transport.TCP);
        assertThat(fixture.meter("rdma.connections.fallbacks", "transport", "tcp"))
                .isEqualTo(2);
    }

    @Test
    void aRejectionIsAnAnswerAndEndsTheSearch() {
        AtomicInteger requests = new AtomicInteger();
        Listener listener = fixture.keep(await(fixture.server()
                .handleEndpoint(endpoint -> endpoint.reject(new byte[requests.incrementAndGet()]))
                .bind("127.0.0.1:0")));

        assertThat(failure(ConnectFailedException.class, fixture.client().connect(listener.address())))
                .hasMessageContaining("refused the connection");
        assertThat(requests).hasValue(1);
    }

    @Test
    void aPortThatIsTakenOnOneTransportFailsTheBindAndIsLeftFreeOnTheOthers() {
        Listener first = listen("127.0.0.1:0");
        String authority = "127.0.0.1:" + first.address().port();
        failure(ConnectFailedException.class, fixture.server().bind(authority));
        await(first.close(Checks.TIMEOUT));
        assertThat(failure(ConnectFailedException.class, fixture.client().connect(authority)))
                .hasMessageContainingAll("rdma://" + authority, "shm://", "tcp://", "refused", "verbs://");
        listen("shm://" + authority);

        assertThat(failure(ConnectFailedException.class, fixture.server().bind(authority)))
                .hasMessageContaining("in use");

        assertThat(verify(listen("fabric://" + authority).address().toString())).isEqualTo(Transport.TCP);
    }

    @Test
    void aProviderThatIsAbsentIsNamedOrDoneWithout() {
        assertThat(failure(UnsupportedException.class, fixture.server().bind("fabric://127.0.0.1:0?provider=nope")))
                .hasMessageContaining("no provider \"nope\"");
        failure(UnsupportedException.class, fixture.client().connect("fabric://127.0.0.1:1?provider=shm"));

        assertThat(verify(listen("127.0.0.1:0?provider=nope").address().toString()))
                .isEqualTo(Transport.SHM);
    }

    @Test
    void endsThatNameDifferentProvidersFailAndTheListenersLiveOn() {
        String rdm = "?provider=tcp;ofi_rxm";
        Listener connected = listen("tcp://127.0.0.1:0");
        Listener connectionless = listen("fabric://127.0.0.1:0" + rdm);

        assertThat(failure(
                        ConnectFailedException.class,
                        fixture.client()
                                .connect("fabric://127.0.0.1:"
                                        + connected.address().port() + rdm)))
                .hasMessageContaining("connect to rdma://127.0.0.1:");
        failure(
                ConnectFailedException.class,
                fixture.client()
                        .connect(
                                "fabric://127.0.0.1:" + connectionless.address().port()));

        verify(connected.address().toString());
        verify(connectionless.address().toString());
    }

    @Test
    void aClientThatStopsHalfWayThroughAProvidersRequestHoldsUpNobody() throws IOException {
        Address address = listen("fabric://127.0.0.1:0?provider=tcp;ofi_rxm").address();
        try (Socket silent = new Socket("127.0.0.1", address.port());
                Socket stuck = new Socket("127.0.0.1", silent.getPort())) {
            stuck.getOutputStream().write(new byte[] {'R', 'R', 'D', 'M', 1, 1, 100});
            assertThat(verify(address.toString())).isEqualTo(Transport.FABRIC);
        }
    }

    @Test
    void aServerThatNeverAnswersCostsTheTimeout() throws IOException {
        try (ServerSocket mute = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThat(failure(
                            RdmaTimeoutException.class,
                            fixture.client()
                                    .connectTimeout(Duration.ofMillis(300))
                                    .connect("127.0.0.1:" + mute.getLocalPort())))
                    .hasMessageContaining("rdma://127.0.0.1:");
        }
    }
}
