package io.reactorrdma.it.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.jar.JarFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The runnable jar, with nothing else on its class path. */
class JarTest {
    private static Child start(String... arguments) {
        return new Child(new ProcessBuilder(CheckRuns.jar(arguments)));
    }

    private static String run(String... arguments) {
        Child.Outcome outcome = start(arguments).outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.text();
    }

    @Test
    void itRunsPerfInfoAndCheck(@TempDir Path folder) throws IOException {
        try (Child server = start("perf", "serve", TestTransport.freeAddress())) {
            assertThat(run("perf", "write", server.nextLine(), "--seconds=0.1", "--warmup=0", "--json"))
                    .startsWith("{\"transport\":\"shm\",\"op\":\"write\"");
        }
        assertThat(run("info", "--json")).contains("\"shm\"");
        assertThat(run("check", "--address", TestTransport.freeAddress(), "--exclude", CheckRuns.only(folder, "batch")))
                .contains("1 passed, 0 failed");
    }

    @Test
    void itsHelpAndErrorsNameTheJar() {
        String name = "java -jar reactor-rdma-tools.jar";

        assertThat(run("--help"))
                .contains(name, "  perf ", "  info ", "  check ")
                .doesNotContain("demo", "check-end");
        assertThat(run("perf", "--help")).contains(name + " perf serve").doesNotContain("./run");
        assertThat(start("check", "--sever").outcome().text()).endsWith("(see " + name + " check --help)");
    }

    @Test
    void itAllowsNativeAccessAndKeepsTheNoticesOfAllThatItHolds() throws IOException {
        try (JarFile jar = new JarFile(CheckRuns.JAR.toFile())) {
            assertThat(jar.getManifest().getMainAttributes().getValue("Enable-Native-Access"))
                    .isEqualTo("ALL-UNNAMED");
            assertThat(new String(
                            jar.getInputStream(jar.getEntry("META-INF/NOTICE")).readAllBytes(), UTF_8))
                    .contains("Micrometer", "Jackson");
        }
    }
}
