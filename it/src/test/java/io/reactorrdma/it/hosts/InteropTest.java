package io.reactorrdma.it.hosts;

import static io.reactorrdma.it.support.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.Main;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The samples against Debian's unmodified C programs, and one of ours on librpma. */
class InteropTest {
    private static int lastPort = 7500;

    private final String host = Address.parse(TestTransport.freeAddress()).host();
    private String port = Integer.toString(++lastPort);

    @BeforeAll
    static void needsADevice() {
        assumeTrue(TestTransport.transport() == Transport.VERBS, "they talk verbs");
    }

    private Child sample(String name, String... rest) {
        List<String> arguments = new ArrayList<>(List.of(("sample " + name).split(" ")));
        arguments.addAll(List.of(host, port));
        arguments.addAll(List.of(rest));
        return Child.of(Main.class, arguments.toArray(String[]::new));
    }

    private Child serving(String name) {
        Child server = sample(name);
        assertThat(server.nextLine()).startsWith("listening on");
        return server;
    }

    private static Child program(String command) {
        return new Child(new ProcessBuilder(command.split(" ")));
    }

    private Child listening(String command) {
        Child server = program(command);
        eventually(
                "it listens",
                () -> program("rdma resource show cm_id").outcome().lines().stream()
                        .anyMatch(line -> line.contains("LISTEN") && line.contains(":" + port)));
        return server;
    }

    private static String succeeded(Child child) {
        Child.Outcome outcome = child.outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.text();
    }

    @ParameterizedTest
    @ValueSource(ints = {26, 65_535})
    void ourRpingServesTheirs(int size) {
        try (Child server = serving("rping server")) {
            assertThat(succeeded(program("rping -c -V -C 20 -S " + size + " -a " + host + " -p " + port)))
                    .doesNotContain("mismatch");
            assertThat(succeeded(server)).contains("served 20 rounds");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {64, 65_535})
    void ourRpingCallsTheirs(int size) {
        try (Child server = listening("rping -s -V -S " + size + " -a " + host + " -p " + port)) {
            assertThat(succeeded(sample("rping client", "20", "-S", Integer.toString(size))))
                    .contains("verified 20 rounds");
            assertThat(server.outcome().text()).contains("DISCONNECT");
        }
    }

    @Test
    void ourRdmaServerAnswersTheirClient() {
        try (Child server = serving("rdma_server")) {
            assertThat(succeeded(program("rdma_client -s " + host + " -p " + port)))
                    .contains("end 0");
            assertThat(succeeded(server)).contains("received 16 bytes");
        }
    }

    @Test
    void ourRdmaClientCallsTheirServer() {
        try (Child server = listening("rdma_server -s " + host + " -p " + port)) {
            assertThat(succeeded(sample("rdma_client"))).contains("received 16 bytes");
            assertThat(succeeded(server)).contains("end 0");
        }
    }

    @Test
    void ourUdaddyCallsTheirs() {
        port = "7174"; // it has no option for another
        try (Child server = listening("udaddy -C 20 -b " + host)) {
            assertThat(succeeded(sample("udaddy client", "20"))).contains("received 20 datagrams");
            assertThat(succeeded(server)).contains("return status 0");
        }
    }

    @Test
    void aProgramOnLibrpmaReadsWritesAndFlushesOurMemory(@TempDir Path folder) {
        String client = Prerequisites.compiled(folder, "rpma_client", "-lrpma").toString();
        try (Child server = serving("rpma server")) {
            assertThat(succeeded(new Child(new ProcessBuilder(client, host, port, "Hello from C"))))
                    .contains("read: Hello from Java", "read back: Hello from C");
            assertThat(succeeded(server)).contains("the client left: Hello from C");
        }
    }
}
