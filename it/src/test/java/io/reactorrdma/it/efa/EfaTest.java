package io.reactorrdma.it.efa;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Hosts;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.Main;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What is particular to libfabric's {@code efa} provider, over the device of {@code it/c/efa_device}. */
class EfaTest {
    private static Child start(Class<?> main, List<String> prefix, String... arguments) {
        List<String> command = new ArrayList<>(prefix);
        command.addAll(Child.java("-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress(), main.getName()));
        command.addAll(List.of(arguments));
        return new Child(new ProcessBuilder(command));
    }

    private static String info(String... prefix) {
        Child.Outcome outcome = start(Main.class, List.of(prefix), "info").outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.text();
    }

    @Test
    void twoNamespacesExchangeVerifiedData() {
        try (Hosts hosts = new Hosts();
                Exchange.Server server =
                        Exchange.serve(hosts.first.prefix(), "fabric://" + hosts.first.ipv4() + ":0?provider=efa")) {
            assertThat(Exchange.call(hosts.second.prefix(), server.address()))
                    .endsWith("verified over fabric, fallbacks 0");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"198.51.100.1", "0.0.0.0"})
    void aFrontDoorFindsTheDeviceWithoutBeingToldOfIt(String bound) {
        try (Hosts hosts = new Hosts();
                Exchange.Server server = Exchange.serve(hosts.first.prefix(), "rdma://" + bound + ":0")) {
            assertThat(Exchange.call(
                            hosts.second.prefix(),
                            hosts.first.ipv4() + ":"
                                    + Address.parse(server.address()).port()))
                    .isEqualTo("verified over fabric, fallbacks 0");
        }
    }

    @Test
    void infoCallsNativeOnlyWhatTheDeviceDoes() {
        assertThat(info()).containsPattern("provider efa on .*\\s+native: .*write, read");
        assertThat(info("env", "EFA_EMULATES=1"))
                .contains("provider efa on")
                .doesNotContainPattern("provider efa on .*\\s+native: .*(write|read)");
    }

    @Test
    void aLibfabricThatCanHangIsRefused() {
        String info = info("env", "-u", "LD_LIBRARY_PATH");
        Prerequisites.machineWith(
                "a libfabric before 2.5", info.matches("(?s).*fabric: [a-z ]+, library (1\\.|2\\.[0-4]\\b).*"));

        assertThat(info).contains("fabric: not usable", "Install libfabric 2.5 or later");
    }

    @Test
    void checkPassesAndReportsTheDevice() {
        Child.Outcome check = start(Main.class, List.of(), "check", "--address", TestTransport.freeAddress())
                .outcome();
        assertThat(check.status()).as(check.text()).isZero();
        assertThat(check.text()).contains("provider efa on", "writes of 1 MiB");
    }

    @Test
    void aDomainChoosesTheDevice() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Listener listener =
                    fixture.keep(await(fixture.server().bind(TestTransport.freeAddress() + "&domain=efa_0")));
            assertThat(fixture.connect(listener).remoteAddress().domain()).isEqualTo("efa_0");
            assertThat(failure(
                            UnsupportedException.class,
                            fixture.server().bind(TestTransport.freeAddress() + "&domain=efa")))
                    .hasMessageContaining("with a domain \"efa\"");
        }
    }

    @Test
    void writesToDifferentBytesAreInFlightTogetherAndThoseToTheSameKeepTheirOrder() throws IOException {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS)) {
            ConnectionFixture.Shared shared = fixture.share(fixture.pair(), 16 * 100);
            Region source = fixture.region(fixture.clientSide, pattern(1, 200 * 16 * 100));
            // Each round starts half a write into the one before.
            byte[] expected = new byte[16 * 100];
            List<Mono<Void>> writes = new ArrayList<>();
            for (int i = 0; i < 200 * 15; i++) {
                int offset = i % 15 * 100 + i / 15 % 2 * 50;
                source.slice(i * 100L, 100).asByteBuffer().get(expected, offset, 100);
                writes.add(shared.remote().write(offset, source.slice(i * 100L, 100)));
            }
            await(Mono.when(writes));
            Checks.assertSame(bytesOf(shared.region()), expected);
            assertThat(Integer.parseInt(Files.readString(Path.of(System.getenv("EFA_WRITES")))))
                    .isGreaterThan(1);
        }
    }

    /** Which registration fails, the provider's or ours, depends on the limit. */
    @ParameterizedTest
    @ValueSource(ints = {50_000, 3_000_000, 6_000_000, 12_000_000})
    void runningOutOfLockedMemoryFailsAConnectAndNotTheProcess(int limit) {
        try (Child child = start(EfaTest.class, List.of("env", "EFA_MEMLOCK=" + limit))) {
            String line = child.nextLine();
            while (!line.contains("ulimit -l")) { // in the client's error or in the server's log
                line = child.nextLine();
            }
            child.type("");

            assertThat(child.outcome().status()).isZero();
        }
    }

    /** Connects until that fails, and then waits for a line. */
    public static void main(String[] arguments) throws IOException {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Listener listener = fixture.listen(fixture.server());
            System.out.println(failure(
                            RdmaException.class,
                            Flux.range(0, 100)
                                    .concatMap(i -> fixture.client().connect(listener.address()))
                                    .doOnNext(fixture::keep)
                                    .then())
                    .getMessage());
            System.in.read();
        }
    }
}
