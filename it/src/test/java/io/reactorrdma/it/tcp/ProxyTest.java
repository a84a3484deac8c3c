package io.reactorrdma.it.tcp;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Proxy;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** Through a proxy, which hides both addresses and keeps no boundary between records. */
class ProxyTest extends OnTcp {
    private static final int LONG = 96 << 20;

    @ParameterizedTest
    @CsvSource({"tcp, 61", "tcp, 5003", "rdma, 65536"})
    void everyOperationWorksWhereverTheStreamIsCut(String scheme, int longestRead) {
        Listener listener = fixture.keep(Exchange.listen(fixture.serverSide, scheme + "://127.0.0.1:0"));
        Connection connection = connect(
                fixture.client(),
                fixture.keep(new Proxy(listener.address(), longestRead, (bytes, toServer) -> {}))
                        .address());
        assertThat(connection.transport()).isEqualTo(Transport.TCP);
        Exchange.verify(fixture.clientSide, connection);
    }

    private ConnectionFixture.Pair pairThrough(Proxy.Filter filter, Duration heartbeatTimeout) {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = fixture.keep(await(fixture.server()
                .heartbeatTimeout(heartbeatTimeout)
                .doOnConnection(accepted::complete)
                .bind(ANY_PORT)));
        Connection client = connect(
                fixture.client().heartbeatTimeout(heartbeatTimeout),
                fixture.keep(new Proxy(listener.address(), 4096, filter)).address());
        return new ConnectionFixture.Pair(await(accepted), client);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void controlFramesPassALongTransfer(boolean reads) {
        AtomicLong passed = new AtomicLong();
        ConnectionFixture.Pair pair = pairThrough((bytes, toServer) -> passed.addAndGet(bytes.length), Duration.ZERO);
        RemoteRegion remote = fixture.share(pair, LONG).remote();
        Region local = fixture.region(fixture.clientSide, LONG);
        Region small = fixture.region(fixture.clientSide, 8);

        // Chained on the poller, so that only the order of the bytes decides.
        Mono<Long> revoked =
                pair.client().expose(small, Access.READ).flatMap(Grant::revoke).then(Mono.fromSupplier(passed::get));
        Mono<Void> transfer = reads ? remote.read(0, local) : remote.write(0, local);
        assertThat(await(Mono.zip(transfer.thenReturn(true), revoked)
                                .subscribeOn(pair.client().scheduler()))
                        .getT2())
                .isLessThan(LONG / 8);
    }

    /** The first of its parts alone takes longer than a silent peer is given. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    @Tag("heavy")
    void aTransferThatTricklesIsNotTakenForSilence(boolean reads) {
        int length = 512 << 10;
        long nanosPerByte = 2 * Checks.PATIENCE.toNanos() / length;
        ConnectionFixture.Pair pair =
                pairThrough((bytes, toServer) -> LockSupport.parkNanos(bytes.length * nanosPerByte), Checks.PATIENCE);
        RemoteRegion remote = fixture.share(pair, length).remote();
        Region local = fixture.region(fixture.clientSide, length);

        await(reads ? remote.read(0, local) : remote.write(0, local));
        await(pair.client().close());
    }

    @Test
    void aWindowThatIsRevokedUnderAReadIsNotTouchedAgain() {
        Semaphore flowing = new Semaphore(0);
        AtomicLong passed = new AtomicLong();
        CompletableFuture<Window> exposed = new CompletableFuture<>();
        Region source = fixture.region(fixture.serverSide, LONG);
        Region target = fixture.region(fixture.clientSide, LONG);
        Listener listener = fixture.keep(await(fixture.server()
                .handleEndpoint(e -> e.accept(new byte[0])
                        .then(e.expose(source, Access.READ))
                        .doOnNext(exposed::complete)
                        .then(e.onDispose()))
                .bind(ANY_PORT)));
        Proxy proxy = fixture.keep(new Proxy(listener.address(), (bytes, toServer) -> {
            if (passed.addAndGet(bytes.length) > 10_000) {
                flowing.acquireUninterruptibly();
                flowing.release();
            }
        }));
        fixture.keep(flowing::release);
        Endpoint reader = fixture.keep(await(fixture.client().endpoint(proxy.address())));
        await(reader.connect(new byte[0]));
        CompletableFuture<Void> read = reader.read(
                        await(exposed).address(), await(exposed).key(), target)
                .toFuture();
        eventually("the answer has begun", () -> passed.get() > 10_000);

        await(await(exposed).revoke());
        source.putLong(LONG - 8, -1);
        flowing.release();
        failure(ConnectionClosedException.class, read);
        assertThat(target.getLong(LONG - 8)).isZero();
    }
}
