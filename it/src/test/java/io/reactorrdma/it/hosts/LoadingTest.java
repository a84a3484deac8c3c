package io.reactorrdma.it.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Hosts;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.Unhurried;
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
        assertThat(Exchange.call(without, "fabric://127.0.0.1:1?provider=efa"))
                .contains("UnsupportedException", "libfabric.so.1", "Install libfabric1");
    }

    /** Serves and calls a front door, and asks for the machine's report. */
    static final class Plain {
        public static void main(String[] arguments) throws IOException {
            int port =
                    Exchange.listen(Rdma.shared(), "rdma://0.0.0.0:0").address().port();
            for (String scheme : List.of("rdma", "tcp", "fabric")) {
                Exchange.verify(
                        Rdma.shared(), Unhurried.client(Rdma.shared()).connectNow(scheme + "://127.0.0.1:" + port));
            }
            Rdma.info();
            System.out.println(
                    "libfabric " + Files.readString(Path.of("/proc/self/maps")).contains("libfabric"));
            // A child is given the environment as it is now, and not the JVM's copy.
            System.out.println(new Child(new ProcessBuilder("env")).outcome().text());
        }
    }

    @Test
    void aMachineWithNoDeviceNeverLoadsLibfabricAndKeepsItsEnvironment(@TempDir Path noDevices) {
        try (Hosts hosts = new Hosts()) {
            List<String> command = new ArrayList<>(hosts.first.prefix());
            command.addAll(List.of("env", "-i", "SYSFS_PATH=" + noDevices));
            command.addAll(Child.java("-D" + TestTransport.SOCKET_PROVIDERS + "=false", Plain.class.getName()));
            assertThat(new Child(new ProcessBuilder(command)).outcome().text())
                    .startsWith("libfabric false")
                    .contains("SYSFS_PATH=")
                    .doesNotContain("FI_", "BACKTRACE");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp", "tcp;ofi_rxm", "sockets"})
    void libfabricOverSocketsIsRefusedWithTheAddressToUse(String provider) {
        List<String> command = Child.java(
                "-D" + TestTransport.SOCKET_PROVIDERS + "=false",
                Exchange.class.getName(),
                "serve",
                "fabric://127.0.0.1:7471?provider=" + provider);
        assertThat(new Child(new ProcessBuilder(command)).outcome().text())
                .contains("UnsupportedException", "Use tcp://127.0.0.1:7471,");
    }
}
