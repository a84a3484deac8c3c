package io.reactorrdma.it.iwarp;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.it.cards.Exercise;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Setup;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;

/** What is particular to iWARP, on Soft-iWARP. */
class IwarpTest {
    @Test
    void infoTellsWhatTheDeviceIsAndDoes() {
        assertThat(Rdma.info().transport(Transport.VERBS).devices())
                .singleElement()
                .satisfies(device -> {
                    assertThat(device.details()).containsEntry("kind", "iWARP");
                    assertThat(Verb.values())
                            .filteredOn(device.capabilities()::isNative)
                            .contains(Verb.WRITE, Verb.READ, Verb.EXPOSE)
                            .doesNotContain(Verb.WRITE_WITH_IMMEDIATE, Verb.FETCH_AND_ADD, Verb.FLUSH);
                });
    }

    @ParameterizedTest
    @ValueSource(strings = {"192.0.2.1", "0.0.0.0"})
    void anRdmaServerBindsThoughTheDeviceTakesTheTcpPort(String host) {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Listener listener = fixture.keep(Exchange.listen(fixture.serverSide, "rdma://" + host + ":0"));
            Exchange.verify(
                    fixture.clientSide,
                    await(fixture.client()
                            .connect("verbs://192.0.2.1:" + listener.address().port())));
            assertThat(fixture.meter("rdma.operations", "operation", "read", "method", "native"))
                    .isPositive();
        }
    }

    /** Soft-iWARP now and then overlooks what a client sends first. */
    @Test
    void everyOneOfManyClientsGetsThrough() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS)) {
            Listener listener = fixture.listen(fixture.server());
            assertThat(await(Flux.range(0, 150)
                            .concatMap(i -> fixture.client().connect(listener.address()))
                            .doOnNext(Connection::dispose)
                            .count()))
                    .isEqualTo(150);
        }
    }

    @Test
    void readsAreNativeOnACardThatFillsOnlyWhatThePeerMayWriteTo(@TempDir Path folder) throws IOException {
        assertThat(Exercise.run(folder, List.of("e810-iwarp-39"))).contains("[write, read]");
    }
}
