package io.reactorrdma.it.tools;

import static io.reactorrdma.it.tools.CheckRuns.CASES;
import static io.reactorrdma.it.tools.CheckRuns.query;
import static io.reactorrdma.it.tools.CheckRuns.traces;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.Main;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code check} on one machine: its failures, its files and its mistakes. */
class CheckTest {
    private static final String BOM = "\uFEFF";

    @TempDir
    Path folder;

    private Path temporary;

    @BeforeEach
    void makeFolder() throws IOException {
        temporary = Files.createDirectory(folder.resolve("a tmp"));
    }

    private ProcessBuilder check(String... options) {
        List<String> command = Child.java(Main.class.getName(), "check");
        command.addAll(List.of(options));
        ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().put("TMPDIR", temporary.toString());
        return builder;
    }

    @ParameterizedTest
    @CsvSource({"true, It did not end in 30 s. server: It does not answer.", "false, server: It exited with status 137."
    })
    void anEndThatHangsOrDiesFailsOneCaseAlone(boolean hangs, String reason) {
        try (Child check =
                new Child(check("--address", TestTransport.freeAddress(), "--timeout=" + (hangs ? 30 : 60)))) {
            ProcessHandle server = CheckRuns.end(check, "server");
            CheckRuns.skipTo(check, "pass  connect");
            if (hangs) {
                CheckRuns.freeze(server);
            } else {
                server.destroyForcibly();
            }

            Child.Outcome outcome = check.outcome();
            assertThat(outcome.text()).contains(reason, (CASES.size() - 1) + " passed, 1 failed, 0 skipped");
            assertThat(outcome.status()).isEqualTo(1);
            assertThat(traces(temporary)).isEmpty();
        }
    }

    @Test
    void theXmlIsWellFormedWhateverTheEndsPrint() throws Exception {
        try (Child squatter = Child.of(Main.class, "perf", "serve", TestTransport.freeAddress())) {
            ProcessBuilder builder = check("--address", squatter.nextLine(), "--junit=result.xml");
            // Each JVM prints this as it starts.
            builder.environment().put("JAVA_TOOL_OPTIONS", "-Dnoise=<a>&]]>\u0001\u001b");

            assertThat(new Child(builder).outcome().status()).isEqualTo(1);
        }
        Path xml = folder.resolve("result.xml");
        assertThat(query(xml, "//failure")).contains("-Dnoise=<a>&]]>??");
        assertThat(query(xml, "//failure/@message")).startsWith("server: Cannot listen on shm://");
        assertThat(query(xml, "concat(/*/@failures, ' ', /*/@skipped)")).isEqualTo("1 " + (CASES.size() - 1));
    }

    @Test
    void excludedCasesAreSkippedAndTheOthersRun() throws IOException {
        String names = CASES.stream().filter(name -> !name.equals("read")).collect(joining("\r\n"));
        Files.writeString(folder.resolve("from notepad.txt"), BOM + names, UTF_16LE);

        Child.Outcome check = new Child(check("--exclude", "from notepad.txt")).outcome();

        assertThat(check.status()).as(check.text()).isZero();
        assertThat(check.text())
                .contains("address  rdma://127.0.0.1:0")
                .containsPattern("pass +read +shm")
                .containsPattern("skip +write .*excluded")
                .endsWith("1 passed, 0 failed, " + (CASES.size() - 1) + " skipped, over shm");
        assertThat(traces(temporary)).isEmpty();
    }

    /** The complaint comes only if every name was understood. */
    @ParameterizedTest
    @CsvSource({"UTF-8, true", "UTF-16BE, true", "windows-1252, false"})
    void anExcludeFileIsReadAsPeopleSaveIt(String charset, boolean marked) throws IOException {
        String text = CASES.stream()
                .map(name -> " \t" + name.toUpperCase(Locale.ROOT) + "  # d\u00e9faut\r\n\r\n# send\r\n")
                .collect(joining("", marked ? BOM : "", ""));
        Files.writeString(folder.resolve("all"), text, Charset.forName(charset));

        assertError(check("--exclude=all"), "all excludes every case");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    --exclude=typo                  | typo, line 3: there is no case "wirte"
                    --exclude=absent                | Cannot read absent
                    --junit=absent/result.xml       | Cannot write absent/result.xml
                    --server=127.0.0.1              | Give both --server and --client
                    --server=-V --client=-V         | "-V" is not a host
                    --java=java                     | Give --server and --client too
                    --timeout=0                     | --timeout must be from 1
                    """)
    void aMistakeGetsOneClearLineBeforeAnythingRuns(String options, String words) throws IOException {
        Files.writeString(folder.resolve("typo"), "read\n\nwirte\n");

        assertError(check(options.split(" ")), words);
    }

    @Test
    void theManualNamesEveryCase() throws IOException {
        assertThat(Files.readString(Prerequisites.ROOT.resolve("docs/check.md")))
                .contains(CASES.stream().map(name -> "`" + name + "`").toList());
    }

    private static void assertError(ProcessBuilder check, String words) {
        Child.Outcome outcome = new Child(check).outcome();
        assertThat(outcome.lines())
                .singleElement()
                .asString()
                .startsWith("error: ")
                .contains(words);
        assertThat(outcome.status()).isNotZero();
    }
}
