package io.reactorrdma.it.suites;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Fuzzes the parsers of what comes from a network, guided by coverage. The targets are among the library's tests. */
class JazzerTest {
    private static final String PACKAGE = "io.reactorrdma.internal.transport.tcp.";

    @ParameterizedTest
    @ValueSource(strings = {"ServerFuzzTarget", "CodecFuzzTarget"})
    @Timeout(1800)
    void findsNothing(String target) throws IOException {
        Path library = Prerequisites.ROOT.resolve("reactor-rdma/target");
        String classPath = String.join(
                File.pathSeparator,
                Prerequisites.ROOT.resolve("it/target/jazzer") + "/*",
                library + "/test-classes",
                library + "/classes",
                Files.readString(library.resolve("test-classpath")));
        Path corpus = Files.createDirectories(Path.of(target));
        assertThat(new Child(new ProcessBuilder(
                                Child.javaOn(classPath, PACKAGE + "FuzzSeeds", target, corpus.toString())))
                        .outcome()
                        .status())
                .isZero();

        long runs = 3000 * Long.getLong("it.fuzzRounds", 100);
        Child.Outcome outcome = new Child(new ProcessBuilder(Child.javaOn(
                        classPath,
                        "-XX:TieredStopAtLevel=4",
                        "-Xmx512m",
                        "-XX:+EnableDynamicAgentLoading",
                        "-XX:+IgnoreUnrecognizedVMOptions",
                        "com.code_intelligence.jazzer.Jazzer",
                        "--target_class=" + PACKAGE + target,
                        "--instrumentation_includes=io.reactorrdma.**",
                        "-runs=" + runs,
                        "-seed=" + Checks.SEED,
                        "-max_len=4096",
                        "-timeout=60",
                        corpus.toString())))
                .outcome(Duration.ofMinutes(15));
        System.out.println(outcome.text());
        assertThat(outcome.status())
                .as("See the log, and the crash file beside it")
                .isZero();
        assertThat(outcome.text()).contains("Done " + runs + " runs");
    }
}
