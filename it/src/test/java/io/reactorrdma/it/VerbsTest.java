package io.reactorrdma.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Report;
import io.reactorrdma.it.support.Where;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;

/**
 * The suite on verbs, with the system's rdma-core and with one that has native flush: on this host's RDMA device if it
 * has one, else on Soft-RoCE in a guest that is booted once.
 */
class VerbsTest {
    private static final Path ROOT = Path.of(System.getProperty("it.root"));
    private static final String GUEST_HOST = "192.0.2.1";
    private static final String NEWER_VERSION = "45";
    private static final String[] SUITE = {"io.reactorrdma.it.contract", "io.reactorrdma.it.transport"};
    private static final Duration LONGEST = Duration.ofMinutes(31);

    @TestFactory
    @Timeout(value = 45, unit = TimeUnit.MINUTES)
    Stream<DynamicNode> suite() throws IOException {
        assumeFalse(Boolean.getBoolean("it.quick"), "a quick run leaves out verbs");
        Optional<String> device = deviceAddress();
        if (device.isEmpty()) {
            requireOrSkip("the verbs run", script("image"));
        }
        Path folder = Files.createDirectories(ROOT.resolve("it/target/verbs"));
        Path system = folder.resolve("system");
        Path newer = folder.resolve("newer");
        Files.deleteIfExists(system);
        Files.deleteIfExists(newer);

        String host = device.orElse(GUEST_HOST);
        String commands = suiteCommand(host, "0", system) + " io.reactorrdma.it.tools.ToolsTest";
        Child.Outcome library = script("newer-rdma-core");
        if (library.status() == 0) {
            commands += "\nLD_LIBRARY_PATH="
                    + quote(library.lines().get(library.lines().size() - 1)) + " "
                    + suiteCommand(host, NEWER_VERSION, newer);
        }
        System.out.println(
                "Running the suite on " + (device.isPresent() ? "the device at " + host : "Soft-RoCE in a guest"));
        ProcessBuilder runner = device.isPresent()
                ? new ProcessBuilder("bash", "-c", commands)
                : new ProcessBuilder(ROOT.resolve("it/guest/boot").toString(), commands);
        String log =
                new Child(runner.directory(folder.toFile())).outcome(LONGEST).text();
        Files.writeString(folder.resolve("log"), log);

        return Stream.of(
                Report.read("the system's rdma-core", system, log),
                library.status() == 0
                        ? Report.read("rdma-core with native flush", newer, log)
                        : DynamicTest.dynamicTest(
                                "rdma-core with native flush",
                                () -> requireOrSkip("the run with native flush", library)));
    }

    private static Child.Outcome script(String name) {
        return new Child(new ProcessBuilder(ROOT.resolve("it/guest/" + name).toString()))
                .outcome(Duration.ofMinutes(5));
    }

    /** In CI, what could not be tested is a failure. */
    private static void requireOrSkip(String what, Child.Outcome preparation) {
        if (preparation.status() != 0) {
            String reason = "Cannot make " + what + ": " + preparation.text();
            assertThat(System.getenv("CI")).as(reason).isNotEqualTo("true");
            System.out.println("SKIPPED. " + reason);
            assumeTrue(false, reason);
        }
    }

    private static String suiteCommand(String host, String leastVersion, Path results) {
        List<String> command = Child.java(
                "-D" + Where.ADDRESS + "=verbs://" + host + ":0",
                "-Dit.rdmaCore=" + leastVersion,
                Report.class.getName(),
                results.toString());
        command.addAll(List.of(SUITE));
        return command.stream().map(VerbsTest::quote).collect(Collectors.joining(" "));
    }

    private static String quote(String word) {
        return "'" + word.replace("'", "'\\''") + "'";
    }

    /** Returns this host's own IPv4 address on an RDMA device, or the one in {@code RDMA_TEST_HOST}. */
    private static Optional<String> deviceAddress() throws IOException {
        if (System.getenv("RDMA_TEST_HOST") != null) {
            return Optional.of(System.getenv("RDMA_TEST_HOST"));
        }
        for (String name : interfacesOfDevices()) {
            NetworkInterface network = NetworkInterface.getByName(name);
            Optional<String> address = network == null || !network.isUp()
                    ? Optional.empty()
                    : network.inetAddresses()
                            .map(InetAddress::getHostAddress)
                            .filter(text -> !text.contains(":"))
                            .findFirst();
            if (address.isPresent()) {
                return address;
            }
        }
        return Optional.empty();
    }

    /** A card lists its interfaces; a software device names the one that it sits on. */
    private static List<String> interfacesOfDevices() throws IOException {
        List<String> names = new ArrayList<>();
        for (File device : Objects.requireNonNullElse(new File("/sys/class/infiniband").listFiles(), new File[0])) {
            names.addAll(List.of(Objects.requireNonNullElse(new File(device, "device/net").list(), new String[0])));
            Path parent = device.toPath().resolve("parent");
            if (Files.isRegularFile(parent)) {
                names.add(Files.readString(parent).strip());
            }
        }
        return names;
    }
}
