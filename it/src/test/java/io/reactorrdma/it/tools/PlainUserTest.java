package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Needs;
import io.reactorrdma.samples.support.Subprocess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The samples depend on the library as any user does, so their class path is what Maven gives a user. */
class PlainUserTest {
    @Test
    void needsNeitherRSocketNorSpring() throws IOException {
        Path target = Needs.ROOT.resolve("samples/target");
        String libraries = Files.readString(target.resolve("classpath"));
        assertThat(libraries).contains("reactor-core").doesNotContain("rsocket", "spring", "netty", "slf4j");

        Child.Outcome demo = new Child(new ProcessBuilder(Child.java(
                        "-cp", target.resolve("classes") + ":" + libraries, Subprocess.MAIN, "demo", "pom.xml")))
                .outcome();
        assertThat(demo.text()).contains("identical");

        Child.Outcome module = new Child(
                        new ProcessBuilder(Child.java("-p", libraries, "--add-modules", "io.reactorrdma", "--version")))
                .outcome();
        assertThat(module.status()).as(module.text()).isZero();
    }
}
