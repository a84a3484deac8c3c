package io.reactorrdma.it.tools;

import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.tools.CheckRuns.query;
import static io.reactorrdma.it.tools.CheckRuns.traces;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Efa;
import io.reactorrdma.it.support.Hosts;
import io.reactorrdma.samples.Main;
import io.reactorrdma.samples.support.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code check} through a real sshd in each of two network namespaces. */
class CheckOverSshTest {
    @TempDir
    Path folder;

    private Hosts hosts;
    private Sshd first;
    private Sshd second;
    private Path temporary;
    private Path config;

    @BeforeEach
    void startServers() throws IOException {
        hosts = new Hosts();
        temporary = Files.createDirectory(folder.resolve("remote $tmp"));
        config = Sshd.prepare(folder, hosts);
        first = new Sshd(hosts.first, folder, temporary);
        second = new Sshd(hosts.second, folder, temporary);
    }

    /** Before the check for leaks, which JUnit's own closing of fields would follow. */
    @AfterEach
    void stopServers() throws Exception {
        for (AutoCloseable started : new AutoCloseable[] {second, first, hosts}) {
            if (started != null) {
                started.close();
            }
        }
    }

    private Child check(List<String> program, String... options) {
        List<String> command = new ArrayList<>(hosts.second.prefix());
        command.addAll(List.of("env", "--default-signal=INT"));
        command.addAll(program);
        command.addAll(List.of("check", "--server", "first", "--client", Sshd.USER + "@" + hosts.second.ipv4()));
        command.addAll(List.of("--ssh-config", config.toString()));
        command.addAll(List.of(options));
        return new Child(new ProcessBuilder(command));
    }

    private Child check(String... options) {
        return check(Child.java(Main.class.getName()), options);
    }

    @Test
    void theJarCopiesItselfPassesAndLeavesNothing() throws Exception {
        Path xml = folder.resolve("result.xml");
        Child.Outcome check = check(CheckRuns.jar(), "--junit", xml.toString()).outcome();

        assertThat(check.status()).as(check.text()).isZero();
        assertThat(check.text()).contains("address  rdma://198.51.100.1:0").endsWith("skipped, over tcp");
        assertThat(query(xml, "count(//testcase)")).isEqualTo(Integer.toString(CheckRuns.CASES.size()));
        assertThat(query(xml, "count(//testcase[*][not(starts-with(@name, 'endpoint-'))])"))
                .isEqualTo("0");
        assertThat(traces(temporary)).isEmpty();
    }

    @Test
    void itFailsWhenBothEndsHaveACardAndTheTrafficGoesOverTcp() throws IOException {
        List<String> withCard = new ArrayList<>(List.of("env"));
        withCard.addAll(Efa.environment(folder));
        withCard.addAll(List.of("FI_PROVIDER=efa,tcp", Child.java().get(0)));
        Path java = Files.writeString(folder.resolve("java"), "#!/bin/sh\nexec " + Shell.quote(withCard) + " \"$@\"\n");
        assertThat(java.toFile().setExecutable(true)).isTrue();

        Child.Outcome check = check(
                        "--java=" + java, "--address=tcp://198.51.100.1:0", "--exclude", CheckRuns.only(folder, "card"))
                .outcome();

        assertThat(check.text()).containsPattern("fail +card .*went over TCP").contains("provider efa on");
        assertThat(check.status()).isEqualTo(1);
    }

    @Test
    void argumentsArriveAsText() throws IOException {
        Path mark = folder.resolve("mark");
        Path java = Path.of(folder + "/a b\\ * '$(touch " + mark + ")' \"; `touch " + mark + "` #/java");
        Files.createDirectories(java.getParent());
        Files.createSymbolicLink(java, Path.of(Child.java().get(0)));
        String address = "rdma://198.51.100.1:0?provider=a;b";

        Child.Outcome check = check(
                        "--java=" + java, "--address=" + address, "--exclude", CheckRuns.only(folder, "tags"))
                .outcome();

        Files.delete(java); // else JUnit warns of a link that leads out of its folder
        assertThat(mark).doesNotExist();
        assertThat(check.text()).contains(address, "1 passed, 0 failed");
    }

    @Test
    void anAddressThatTheClientCannotReachFailsWithTheOutputOfBothEnds() throws Exception {
        Path xml = folder.resolve("result.xml");
        Child.Outcome check = check("--address=fabric://127.0.0.1:7471", "--junit", xml.toString())
                .outcome();

        assertThat(check.status()).as(check.text()).isEqualTo(1);
        assertThat(check.text()).containsPattern("fail +connect .*client: .*refused");
        for (String text : List.of(check.text(), query(xml, "//testcase[@name='connect']/failure"))) {
            assertThat(text)
                    .containsSubsequence(
                            "server on first:",
                            "Listening on fabric://127.0.0.1:7471",
                            "It was still waiting",
                            "client on " + Sshd.USER,
                            "ConnectFailedException");
        }
        assertThat(traces(temporary)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"INT", "KILL"})
    void bothEndsGoWithTheCheckEvenIfOneIsFrozen(String signal) {
        try (Child check = check()) {
            ProcessHandle server = CheckRuns.end(check, "server");
            try {
                CheckRuns.freeze(server);
                assertThat(traces(temporary)).anyMatch(trace -> trace.contains("tools.jar"));

                check.signal(signal);

                assertThat(check.outcome().status()).isEqualTo(signal.equals("INT") ? 130 : 137);
                eventually("nothing is left", () -> traces(temporary).isEmpty());
            } finally {
                server.destroyForcibly();
            }
        }
    }

    @Test
    void aHostThatCannotStartItsEndGetsOneClearLine() throws Exception {
        Path xml = folder.resolve("result.xml");
        assertError(check("--java=/no/java", "--junit", xml.toString()), "There is no \"/no/java\" on .*--java PATH.");
        assertThat(query(xml, "//failure/@message")).contains("/no/java");

        assertError(check("--java=false"), "\"false\" on .* exited with status 1 .*Java 17 or later.*");

        first.close();
        assertError(check(), "ssh to first failed .*Connection refused.*without a prompt.");
        eventually("nothing is left", () -> traces(temporary).isEmpty());
    }

    private static void assertError(Child check, String pattern) {
        Child.Outcome outcome = check.outcome();
        assertThat(outcome.lines()).singleElement().asString().matches("error: " + pattern);
        assertThat(outcome.status()).isEqualTo(1);
    }
}
