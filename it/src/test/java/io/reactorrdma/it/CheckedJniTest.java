package io.reactorrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Report;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** The suite once more on shm, with the JVM checking every JNI call, and on the newest Reactor and Micrometer. */
class CheckedJniTest {
    @TestFactory
    Stream<DynamicNode> suite(@TempDir Path folder) throws IOException {
        Path newest = Path.of(System.getProperty("it.root"), "it", "target", "newest");
        assertThat(newest.resolve("reactor-core.jar")).exists();
        Path results = folder.resolve("results");
        List<String> command = Child.java(
                "-cp",
                newest + "/*" + File.pathSeparator + System.getProperty("java.class.path"),
                "-Xcheck:jni",
                Report.class.getName(),
                results.toString(),
                "io.reactorrdma.it.contract",
                "io.reactorrdma.it.transport");
        Child.Outcome run = new Child(new ProcessBuilder(command)).outcome(Duration.ofMinutes(4));
        return Stream.of(
                Report.read("-Xcheck:jni", results, run.text()),
                DynamicTest.dynamicTest(
                        "the JVM has no complaint",
                        () -> assertThat(run.text())
                                .doesNotContain(
                                        "WARNING in native method", "WARNING: JNI", "FATAL ERROR", "Warning: SIG")));
    }
}
