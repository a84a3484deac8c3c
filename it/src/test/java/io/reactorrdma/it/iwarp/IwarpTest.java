package io.reactorrdma.it.iwarp;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.it.cards.Exercise;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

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
    void anRdmaServerOfEndpointsBindsThoughTheDeviceTakesTheTcpPort(String host) {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Listener listener = fixture.keep(await(fixture.server()
                    .handleEndpoint(e -> e.accept(new byte[] {7}).then(e.onDispose()))
                    .bind("rdma://" + host + ":0")));
            Endpoint client = fixture.keep(await(fixture.client()
                    .endpoint("verbs://192.0.2.1:" + listener.address().port())));
            await(client.connect(new byte[0]));
            assertThat(client.privateData()).startsWith(7);
        }
    }

    /** Soft-iWARP picks a port without asking TCP, which here has one in 30. */
    @Test
    void listenersAndEndpointsGetPortsThatTcpHasLeftFree() throws IOException {
        List<ServerSocket> taken = new ArrayList<>();
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            while (taken.size() < 1000) {
                taken.add(new ServerSocket(0, 1, InetAddress.getByName("192.0.2.1")));
            }
            RdmaServer server =
                    fixture.server().handleEndpoint(e -> e.accept(new byte[0]).then(e.onDispose()));
            assertThat(await(Flux.range(0, 100)
                            .concatMap(i -> server.bind("verbs://192.0.2.1:0")
                                    .flatMap(listener -> fixture.client()
                                            .endpoint(listener.address())
                                            .flatMap(client ->
                                                    client.connect(new byte[0]).thenReturn(client))
                                            .doOnNext(Endpoint::dispose)
                                            .doOnTerminate(listener::dispose)))
                            .count()))
                    .isEqualTo(100);
        } finally {
            for (ServerSocket socket : taken) {
                socket.close();
            }
        }
    }

    /** So long a region is registered off the poller, and a send that finds no receive would end both ends. */
    @Test
    void anAcceptAndASendWaitForTheReceivesBeforeThem() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS)) {
            Region question = fixture.region(fixture.serverSide, 64 << 20);
            Region answer = fixture.region(fixture.clientSide, 64 << 20);
            Listener listener = fixture.listen(fixture.server()
                    .handleEndpoint(e -> e.receive(question)
                            .and(e.accept(new byte[0]))
                            .then(e.send(question.slice(0, 5)))
                            .then(e.onDispose())));
            Endpoint client = fixture.keep(await(fixture.client().endpoint(listener.address())));
            Mono<Void> ask = client.send(fixture.region(fixture.clientSide, 3));
            Flux<Completion> answered = client.receive(answer).mergeWith(ask.then(Mono.empty()));
            assertThat(await(client.connect(new byte[0]).then(answered.single()))
                            .length())
                    .isEqualTo(5);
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
