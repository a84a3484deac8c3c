package io.reactorrdma.it.tcp;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Proxy;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** Who is let in with TLS, and what can be seen on the way. The contract runs with it in a suite of its own. */
class TlsTest extends OnTcp {
    private static final String PRIVATE = "nobody else may read this";
    private static final SSLContext SERVER = Prerequisites.CERTIFICATES.context("server", "client");
    private static final SSLContext CLIENT = Prerequisites.CERTIFICATES.context("client", "server");

    private final RdmaServer server = fixture.server().secure(SERVER);
    private final RdmaClient client = fixture.client().secure(CLIENT);

    private static List<String> subjects(List<X509Certificate> chain) {
        return chain.stream()
                .map(one -> one.getSubjectX500Principal().getName())
                .toList();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void nothingOfTheUsersCanBeReadOnTheWayEvenIfTheFabricIsTrusted(boolean secure) {
        StringBuffer seen = new StringBuffer();
        Region memory = fixture.region(fixture.serverSide, ("memory " + PRIVATE).getBytes(UTF_8));
        Listener listener = fixture.keep(await((secure ? server.trustFabric() : fixture.server())
                .handle(c -> c.expose("name " + PRIVATE, memory, Access.READ).then(c.send(c.receive())))
                .bind(ANY_PORT)));
        Proxy proxy = fixture.keep(
                new Proxy(listener.address(), (bytes, toServer) -> seen.append(new String(bytes, ISO_8859_1))));
        Connection connection = connect(
                (secure ? client.trustFabric() : fixture.client()).metadata("key", "metadata " + PRIVATE),
                proxy.address());

        assertEchoes(connection, "message " + PRIVATE);
        assertThat(await(await(connection.remoteRegion("name " + PRIVATE)).read(0, (int) memory.length()))
                        .array())
                .isEqualTo(bytesOf(memory));
        assertThat(Stream.of("memory ", "name ", "metadata ", "message ")
                        .filter(kind -> seen.indexOf(kind + PRIVATE) >= 0))
                .hasSize(secure ? 0 : 4);
        assertThat(connection.capabilities().isNative(Verb.READ)).isEqualTo(!secure);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp://127.0.0.9:0", "rdma://127.0.0.9:0", "shm://unnamed-"})
    void theNameIsCheckedOnEveryTransport(String address) {
        Listener listener =
                echo(server, address.replace("-", "-" + ProcessHandle.current().pid()));

        assertThat(failure(ConnectFailedException.class, client.connect(listener.address())))
                .hasMessageContainingAll("the name " + listener.address().host(), "serverName");
        failure(ConnectFailedException.class, client.serverName("another").connect(listener.address()));
        Connection connection = connect(client.serverName("Server"), listener.address());
        assertEchoes(connection, "alive");
        assertThat(subjects(connection.peerCertificates())).containsExactly("CN=server");
        assertThat(connection.capabilities().isNative(Verb.WRITE)).isEqualTo(connection.transport() == Transport.SHM);
    }

    @ParameterizedTest
    @ValueSource(strings = {ANY_PORT, "rdma://localhost:0"})
    void admitSeesTheCertificateOfATrustedClientAndNeverAnother(String address) {
        List<List<String>> asked = new CopyOnWriteArrayList<>();
        Listener listener = echo(
                server.requireClientCertificate()
                        .admit(request -> Mono.fromRunnable(() -> asked.add(subjects(request.peerCertificates())))),
                address);

        for (String name : Arrays.asList(null, "stranger")) {
            SSLContext other = Prerequisites.CERTIFICATES.context(name, "server");
            assertThat(failure(
                            ConnectFailedException.class,
                            fixture.client().secure(other).connect(listener.address())))
                    .hasMessageContainingAll("TLS", "certificate");
        }
        assertEchoes(connect(client, listener.address()), "alive");
        assertThat(asked).containsExactly(List.of("CN=client"));
        assertThat(fixture.meter("rdma.connections.refused", "reason", "tls")).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {ANY_PORT, "rdma://127.0.0.1:0"})
    void thereIsNoFallbackToPlaintextNorToAStranger(String address) {
        assertThat(failure(
                        ConnectFailedException.class,
                        client.connect(echo(fixture.server(), address).address())))
                .hasMessageContaining("Only the client has TLS");
        assertThat(failure(
                        ConnectFailedException.class,
                        fixture.client().connect(echo(server, address).address())))
                .hasMessageContaining("Only the server has TLS");
        Listener stranger =
                echo(fixture.server().secure(Prerequisites.CERTIFICATES.context("stranger", "client")), address);
        assertThat(failure(ConnectFailedException.class, client.connect(stranger.address())))
                .hasMessageContaining("PKIX");
    }

    /** The flags of a hello follow the preamble, a header, and six bytes of its own. */
    @ParameterizedTest
    @CsvSource({"26, 2, Only the client has TLS", "26, 4, hello was changed", "37, 1, hello was changed"})
    void aHelloThatIsChangedOnTheWayIsFound(int index, int bits, String words) {
        AtomicBoolean changed = new AtomicBoolean();
        Proxy proxy = fixture.keep(new Proxy(echo(server, ANY_PORT).address(), (bytes, toServer) -> {
            if (!toServer && !changed.getAndSet(true)) {
                bytes[index] ^= (byte) bits;
            }
        }));
        assertThat(failure(RdmaException.class, client.connect(proxy.address())))
                .hasMessageContaining(words);
    }

    @Test
    void aMessageThatIsChangedOnTheWayIsNotDelivered() {
        Proxy proxy = fixture.keep(new Proxy(echo(server, ANY_PORT).address(), (bytes, toServer) -> {
            if (!toServer && bytes.length > 2500) {
                bytes[2000]++;
            }
        }));
        Connection connection = connect(client, proxy.address());
        await(connection.send(Message.of(new byte[3000])));
        assertThat(failure(
                        ProtocolViolationException.class, connection.receive().next()))
                .hasMessageContaining("TLS says");
    }

    @Test
    void aCertificateThatWasTrustedOnceIsCheckedAgain() {
        AtomicBoolean revoked = new AtomicBoolean();
        SSLContext strict = Prerequisites.CERTIFICATES.context("server", trusting(() -> {
            if (revoked.get()) {
                throw new CertificateException("revoked");
            }
            return null;
        }));
        Listener listener = echo(fixture.server().secure(strict).requireClientCertificate(), ANY_PORT);
        assertEchoes(connect(client, listener.address()), "alive");

        revoked.set(true);
        failure(ConnectFailedException.class, client.connect(listener.address()));
        log.await("revoked");
    }

    @ParameterizedTest
    @ValueSource(strings = {"localhost:7000", "my_host", "tcp://server", ""})
    void aNameThatNoCertificateCanHaveIsRefusedAtOnce(String name) {
        assertThatThrownBy(() -> client.serverName(name)).isInstanceOf(InvalidArgumentException.class);
    }

    /** Returns a trust manager that runs {@code check} for every peer. */
    private static TrustManager trusting(Callable<?> check) {
        return new X509TrustManager() {
            @Override
            public void checkServerTrusted(X509Certificate[] chain, String kind) throws CertificateException {
                try {
                    check.call();
                } catch (Exception e) {
                    throw new CertificateException(e);
                }
            }

            @Override
            public void checkClientTrusted(X509Certificate[] chain, String kind) throws CertificateException {
                checkServerTrusted(chain, kind);
            }

            @Override
            public X509Certificate[] getAcceptedIssuers() {
                return new X509Certificate[0];
            }
        };
    }

    @Test
    void aTrustManagerThatBlocksHoldsUpNoOtherConnection() {
        CompletableFuture<Thread> checking = new CompletableFuture<>();
        CompletableFuture<Boolean> resume = new CompletableFuture<>();
        SSLContext slow = Prerequisites.CERTIFICATES.context(null, trusting(() -> {
            checking.complete(Thread.currentThread());
            return await(resume);
        }));
        Listener listener = echo(server, ANY_PORT);
        CompletableFuture<Connection> connecting =
                fixture.client().secure(slow).connect(listener.address()).toFuture();

        assertThat(await(checking).getName()).doesNotContain("poller");
        assertEchoes(connect(client, listener.address()), "alive");
        resume.complete(true);
        assertEchoes(fixture.keep(await(connecting)), "alive");
    }

    @Test
    void whatWouldNotBeSecuredIsRefusedAtOnce() throws GeneralSecurityException {
        SSLContext old = SSLContext.getInstance("TLSv1.2");
        assertThatThrownBy(() -> client.secure(old)).hasMessageContaining("init");
        old.init(null, null, null);
        assertThatThrownBy(() -> client.secure(old)).hasMessageContaining("no TLS 1.3");
        assertThatThrownBy(() -> client.serverName("tcp://server")).isInstanceOf(InvalidArgumentException.class);
        failure(InvalidArgumentException.class, client.endpoint(ANY_PORT));
        failure(
                InvalidArgumentException.class,
                server.handleEndpoint(Endpoint::onDispose).bind(ANY_PORT));
        failure(
                InvalidArgumentException.class,
                fixture.server().requireClientCertificate().bind(ANY_PORT));
        failure(
                InvalidArgumentException.class,
                fixture.client().serverName("server").connect(ANY_PORT));
    }
}
