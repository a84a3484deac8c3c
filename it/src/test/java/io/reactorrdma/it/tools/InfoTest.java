package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.reactorrdma.it.hosts.LoadingTest;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.Main;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InfoTest {
    private static String info(List<String> prefix, String... options) {
        List<String> command = new ArrayList<>(prefix);
        command.addAll(Child.java("-D" + TestTransport.SOCKET_PROVIDERS + "=true", Main.class.getName(), "info"));
        command.addAll(List.of(options));
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.text();
    }

    @Test
    void jsonHasTheProvidersTheirCapabilitiesAndTheLimit() throws IOException {
        JsonNode info = new ObjectMapper().readTree(info(List.of("prlimit", "--memlock=65536"), "--json"));

        assertThat(info.get("memlock_bytes").asLong()).isEqualTo(65_536);
        assertThat(info.at("/transports/shm/devices/0/native").toString()).contains("fetch_and_add");
        assertThat(info.at("/transports/fabric/usable").asBoolean()).isTrue();
        assertThat(info.at("/transports/fabric/library_version").asText()).matches("\\d+\\.\\d+");
        assertThat(info.at("/transports/fabric/devices")).anySatisfy(device -> {
            assertThat(device.get("provider").asText()).isEqualTo("tcp");
            assertThat(device.get("native").toString()).contains("read").doesNotContain("fetch_and_add");
        });
        assertThat(info.get("transports"))
                .hasSize(4)
                .allSatisfy(transport -> assertThat(transport.get("usable").asBoolean()
                                || transport.at("/problems/0/remedy").isTextual())
                        .isTrue());
    }

    @Test
    void textSaysWhyATransportIsNotUsableAndWhatToDo(@TempDir Path folder) throws IOException {
        assertThat(info(LoadingTest.withoutLibfabric(folder)))
                .contains(
                        "shm: usable",
                        "tcp: usable",
                        "fabric: not usable",
                        "remedy:  Install libfabric1",
                        "memlock limit");
        assertThat(info(List.of("env", "FI_PROVIDER=nope"))).contains("fabric: not usable", "FI_PROVIDER");
    }
}
