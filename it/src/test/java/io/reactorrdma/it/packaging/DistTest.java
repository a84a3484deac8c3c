package io.reactorrdma.it.packaging;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Build;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** {@code ./run dist}, in clones of the last commit that are outside the checkout. */
class DistTest {
    private static final String NAME = "reactor-rdma-" + Build.VERSION;
    private static final String URL = "https://example.org/reactor-rdma";

    @TempDir
    static Path folder;

    private static Path release;

    @BeforeAll
    @Timeout(1800)
    static void build() {
        release = buildIn("first");
    }

    private static List<String> run(List<String> command) {
        Child.Outcome outcome =
                new Child(new ProcessBuilder(command).directory(folder.toFile())).outcome(Duration.ofMinutes(20));
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.lines();
    }

    private static Path buildIn(String clone) {
        Prerequisites.prepare(
                "a clone",
                "git",
                "clone",
                "--quiet",
                "--depth=1",
                "file://" + Prerequisites.ROOT,
                folder.resolve(clone).toString());
        List<String> lines = run(List.of(folder.resolve(clone).resolve("run").toString(), "dist", "--url", URL));
        return Path.of(lines.get(lines.size() - 1));
    }

    @Test
    @Timeout(1800)
    void aSecondBuildElsewhereIsIdentical() {
        Path second = buildIn("another place");

        for (String suffix :
                List.of(".jar", "-sources.jar", "-javadoc.jar", "-tools.jar", ".pom", ".jar.sha1", ".pom.md5")) {
            assertThat(Path.of(second + "/" + NAME + suffix))
                    .isNotEmptyFile()
                    .hasSameBinaryContentAs(release.resolve(NAME + suffix));
        }
    }

    @Test
    void thePomStandsAlone() {
        assertThat(release.resolve(NAME + ".pom"))
                .content()
                .contains("<name>", "<description>", "<url>" + URL, "<license>", "<developer>", "<scm>", "reactor-core")
                .doesNotContain("<parent>", "${", "<scope>test");
    }

    @Test
    void theLibrariesOfBothProcessorsNeedNoNewerGlibcThanTheDocsSay() throws IOException {
        try (ZipFile jar = new ZipFile(release.resolve(NAME + ".jar").toFile())) {
            for (String processor : List.of("x86_64", "aarch64")) {
                for (String library : List.of("", "_verbs", "_fabric")) {
                    ZipEntry entry =
                            jar.getEntry("META-INF/native/linux-" + processor + "/libreactor_rdma" + library + ".so");
                    assertThat(Pattern.compile("GLIBC_2\\.(\\d+)")
                                    .matcher(
                                            new String(jar.getInputStream(entry).readAllBytes(), ISO_8859_1))
                                    .results()
                                    .map(version -> Integer.valueOf(version.group(1))))
                            .as(entry.getName())
                            .isNotEmpty()
                            .allMatch(minor -> minor <= 28);
                }
            }
        }
    }

    @Test
    void theToolsJarRunsEveryCaseOnShm() {
        assertThat(run(List.of(
                        Child.java().get(0),
                        "-jar",
                        release.resolve(NAME + "-tools.jar").toString(),
                        "check")))
                .anyMatch(line -> line.matches(".*pass.*shm.*"));
    }
}
