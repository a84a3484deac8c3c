package io.reactorrdma.it.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Loading libfabric, and doing without it. */
public class LoadingTest {
    /** Returns the start of a command for which libfabric cannot be loaded. */
    public static List<String> withoutLibfabric(Path folder) throws IOException {
        Files.createFile(folder.resolve("libfabric.so.1"));
        return List.of("env", "LD_LIBRARY_PATH=" + folder);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aJvmThatIsThrowingSurvivesTheLoadWithItsSignalHandlers(boolean newer, @TempDir Path folder) {
        List<String> command = new ArrayList<>(List.of("env", "-u", "IPATH_NO_BACKTRACE", "-u", "HFI_NO_BACKTRACE"));
        command.addAll(newer ? List.of(Prerequisites.newer("libfabric")) : List.of());
        command.addAll(Child.java(Thrower.class.getName()));

        Child.Outcome outcome = new Child(new ProcessBuilder(command).directory(folder.toFile())).outcome();

        assertThat(outcome.status()).as(outcome.text()).isZero();
        assertThat(outcome.text()).startsWith("unchanged").contains("SIGSEGV", "SIGBUS", "SIGTERM");
    }

    @Test
    void withoutLibfabricTheOtherTransportsWorkAndFabricNamesThePackage(@TempDir Path folder) throws IOException {
        List<String> without = withoutLibfabric(folder);
        try (Exchange.Server server = Exchange.serve(without, TestTransport.freeAddress())) {
            assertThat(Exchange.call(without, server.address())).contains("verified over " + TestTransport.transport());
        }
        assertThat(Exchange.call(without, "fabric://127.0.0.1:1"))
                .contains("UnsupportedException", "libfabric.so.1", "Install libfabric1");
    }

    @Test
    void withoutLibfabricAnRdmaAddressStillServesThisHost(@TempDir Path folder) throws IOException {
        List<String> without = withoutLibfabric(folder);
        try (Exchange.Server server = Exchange.serve(without, "127.0.0.1:0")) {
            assertThat(server.log()).singleElement().asString().contains("listens on shm.", "Install libfabric1");
            assertThat(Exchange.call(without, server.address())).isEqualTo("verified over shm, fallbacks 0");
        }
    }
}
