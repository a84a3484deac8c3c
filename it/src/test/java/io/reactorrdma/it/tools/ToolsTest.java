package io.reactorrdma.it.tools;

import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.Main;
import io.reactorrdma.samples.perf.Perf;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

/** The demo, perf and check, as a user runs them. Runs once on each transport. */
class ToolsTest {
    static Child.Outcome run(String... arguments) {
        return Child.of(Main.class, arguments).outcome();
    }

    static void assertDemoSends(Path file) throws IOException, NoSuchAlgorithmException {
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        try (FileChannel channel = FileChannel.open(file)) {
            digest.update(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()));
        }
        Child.Outcome demo = run("demo", "--address", TestTransport.freeAddress(), file.toString());
        assertThat(demo.status()).as(demo.text()).isZero();
        assertThat(demo.text())
                .contains(HexFormat.of().formatHex(digest.digest()), "identical", "round trip", "bandwidth")
                .containsPattern("transport +" + TestTransport.transport());
    }

    @Test
    void theDemoSendsFiveMebibytes(@TempDir Path folder) throws IOException, NoSuchAlgorithmException {
        assertDemoSends(Files.write(folder.resolve("five"), pattern(1, 5 << 20)));
    }

    @Test
    void perfMeasuresEveryOperationInBothModes() {
        try (Child server = Child.of(Main.class, "perf", "serve", TestTransport.freeAddress())) {
            String address = server.nextLine();
            for (String op : List.of("send", "write", "write-imm", "read", "fetch-add", "compare-swap", "flush")) {
                for (String mode : List.of("latency", "throughput")) {
                    String size = mode.equals("latency") ? "64" : "5k";
                    String json =
                            perf(op, address, "--mode", mode, "--size", size, "--seconds=0.2", "--warmup=0", "--json");
                    assertThat(json.strip())
                            .matches("\\{\"transport\":\"" + TestTransport.transport() + "\",\"op\":\"" + op
                                    + "\",\"size\":(8|64|5120)"
                                    + "(,\"(p50_us|p99_us|ops_per_s|gb_per_s)\":\\d+\\.\\d+){4}}")
                            .doesNotContain("\"p50_us\":0.000", "\"ops_per_s\":0.0,");
                }
            }
        }
    }

    @Test
    @Timeout(900)
    void checkPassesBetweenTwoLocalProcesses() {
        Child.Outcome check = Child.of(Main.class, "check", "--address", TestTransport.freeAddress(), "--timeout=300")
                .outcome(Duration.ofMinutes(6));

        assertThat(check.status()).as(check.text()).isZero();
        assertThat(check.lines())
                .filteredOn(line -> line.startsWith("skip"))
                .allMatch(line -> line.matches("skip +endpoint-.* the transport .*"));
        assertThat(check.text())
                .containsPattern("pass +endpoint-write ")
                .contains("server  Java ", "client  native on this connection: [", "client  round trip of 64 bytes: ")
                .containsPattern("passed, 0 failed, \\d+ skipped, over " + TestTransport.transport() + "$");
    }

    /** In this JVM, because starting one for each takes long in the guest. */
    private static String perf(String... arguments) {
        StringWriter out = new StringWriter();
        int status = new CommandLine(new Perf())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOut(new PrintWriter(out))
                .setErr(new PrintWriter(out))
                .execute(arguments);
        assertThat(status).as(out.toString()).isZero();
        return out.toString();
    }
}
