package io.reactorrdma.it.tools;

import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.samples.Main;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The edges of the tools, on shm. */
class CommandLineTest {
    @ParameterizedTest
    @ValueSource(ints = {0, 1, 1 << 30})
    void theDemoGivesTheRightDigest(int length, @TempDir Path folder) throws IOException, NoSuchAlgorithmException {
        Path file = folder.resolve("a file @ " + length);
        try (OutputStream out = Files.newOutputStream(file)) {
            for (int written = 0; written < length; written += 1 << 20) {
                out.write(pattern(written, Math.min(length - written, 1 << 20)));
            }
        }
        ToolsTest.assertDemoSends(file);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    demo /no/such/file                          | There is no file /no/such/file
                    demo /                                      | not a regular file
                    demo --address nonsense                     | Bad address "nonsense"
                    demo --address verbs://127.0.0.1:99999      | a port is from 0 to 65535
                    demo --adress shm://x                       | Unknown option
                    perf send shm://nobody-listens-here         | Check that a server listens there
                    perf jump shm://x                           | There is no operation "jump"
                    perf send shm://x --size 2GiB               | is not a size
                    perf send shm://x --seconds 0               | --seconds must be above 0
                    """)
    void aMistakeGetsOneClearLineAndAFailingStatus(String command, String words) {
        Child.Outcome outcome = ToolsTest.run(command.split(" "));
        assertThat(outcome.status()).isNotZero();
        assertThat(outcome.lines())
                .singleElement()
                .asString()
                .startsWith("error: ")
                .contains(words);
    }

    @Test
    void theDemoTakesTheBestTransportOfAnRdmaAddress() {
        Child.Outcome demo = ToolsTest.run(
                "demo",
                "--address",
                "rdma://127.0.0.1:0",
                Prerequisites.ROOT.resolve("pom.xml").toString());

        assertThat(demo.text()).contains("identical").containsPattern("transport +shm, .* at rdma://127.0.0.1:");
    }

    @Test
    void perfKeepsTheLineAboutAFallbackOutOfItsResult() {
        try (Child server = Child.of(Main.class, "perf", "serve", "tcp://127.0.0.1:0")) {
            String address = server.nextLine().replace("tcp:", "rdma:");
            List<String> command = new ArrayList<>(List.of("sh", "-c", "exec \"$@\" 2>/dev/null", "sh"));
            command.addAll(
                    Child.java(Main.class.getName(), "perf", "send", address, "--seconds=0.1", "--warmup=0", "--json"));

            assertThat(new Child(new ProcessBuilder(command)).outcome().lines())
                    .singleElement()
                    .asString()
                    .startsWith("{\"transport\":\"tcp\"");
        }
    }

    @Test
    void aFailureOfTheSecondProcessGetsOneClearLine() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Child.Outcome outcome = ToolsTest.run(
                    "demo",
                    "--address",
                    fixture.listen(fixture.server()).address().toString());
            assertThat(outcome.status()).isNotZero();
            assertThat(outcome.lines()).singleElement().asString().startsWith("error: Cannot listen on shm://");
        }
    }

    @Test
    void aShortSoakIsClean() {
        Child.Outcome soak = ToolsTest.run("soak", "--minutes", "0.2");

        assertThat(soak.status()).as(soak.text()).isZero();
        assertThat(soak.text()).contains("Round 10", "The soak is clean.");
    }
}
