package io.reactorrdma.it.tools;

import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.Main;
import io.reactorrdma.samples.support.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The short samples, as a user runs them, and the list of all. Runs on shm and on libfabric. */
class SamplesTest {
    private static List<String> listed;

    @TempDir
    Path folder;

    private static String sample(String name, String... rest) {
        List<String> arguments = new ArrayList<>(List.of("sample", name, "--address", TestTransport.freeAddress()));
        arguments.addAll(List.of(rest));
        Child.Outcome outcome = ToolsTest.run(arguments.toArray(String[]::new));
        assertThat(outcome.status()).as(outcome.text()).isZero();
        assertThat(outcome.text()).doesNotContain("WARNING", "SEVERE", "Exception");
        return outcome.text();
    }

    /** Returns the first group of each match. */
    private static List<String> found(String regex, String text) {
        return Pattern.compile(regex, Pattern.MULTILINE)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    @BeforeAll
    static void list() {
        listed = found("^  (\\w\\S*) ", ToolsTest.run("sample").text().split("Samples:")[1]);
    }

    @Test
    void echoGetsItsMessagesBack() {
        assertThat(sample("echo")).contains("over " + TestTransport.transport(), "received [one, two, three]");
    }

    @Test
    void aSlowConsumerHoldsTheProducerBackAndLosesNothing() {
        String text = sample("slow-consumer");

        assertThat(text).contains("all 1000 came in order");
        assertThat(found("consumed +200, produced +(\\d+)", text))
                .singleElement()
                .satisfies(produced -> assertThat(Integer.parseInt(produced)).isBetween(200, 200 + 64));
    }

    @Test
    void aSubscriberThatStallsMissesValuesAndTheOthersGetAll() {
        String text = sample("fan-out");

        assertThat(text).contains("49 subscribers had all 1000 values");
        assertThat(Integer.parseInt(found("had missed (\\d+)", text).get(0))).isBetween(800, 950);
    }

    @Test
    void theCacheIsRestartedAndPerformsEachRequestOnce() {
        String text = sample("cache");

        assertThat(found("^(restarted) ", text)).hasSize(2);
        assertThat(text).containsPattern("(?m)^(\\d{3,}) requests answered, \\1 performed$");
    }

    @Test
    void blocksOfFilesComeWhole() throws IOException {
        Path large = Files.write(folder.resolve("a large file"), pattern(1, 3 << 20));
        Path empty = Files.createFile(folder.resolve("empty"));

        assertThat(sample("blocks", large.toString(), empty.toString()))
                .contains("10000 ranges of 2 files", "came whole over " + TestTransport.transport());
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "9437185, 10"})
    void aBlobComesWholeThroughGrantsThatDoNotLast(int length, int grants)
            throws IOException, NoSuchAlgorithmException {
        byte[] bytes = pattern(length, length);
        String digest =
                HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));

        String text =
                sample("blob", Files.write(folder.resolve("a blob"), bytes).toString());

        assertThat(text).contains("sha256 " + digest, "grants: " + grants + " used, " + grants + " refused");
        assertThat(found("] (\\d+)%$", text)).hasSizeBetween(1, 5).endsWith("100");
    }

    @Test
    void onATerminalTheProgressBarRedrawsOneLine() throws IOException {
        Prerequisites.prepare("a terminal", "script", "-qec", "true", "/dev/null");
        Path screen = folder.resolve("screen");
        Path file = Files.write(folder.resolve("blob"), pattern(1, 8 << 20));
        String blob = Shell.quote(Child.java(
                Main.class.getName(), "sample", "blob", "--address", TestTransport.freeAddress(), file.toString()));

        Child.Outcome outcome = new Child(new ProcessBuilder("script", "-qec", blob, screen.toString())).outcome();

        assertThat(outcome.status()).as(outcome.text()).isZero();
        assertThat(Files.readString(screen)).containsPattern("\n(\r\\[[#.]{40}] \\d+%){9}\r\nsha256");
    }

    @ParameterizedTest
    @CsvSource({"/no/such/file, There is no file /no/such/file", "/, / is not a regular file"})
    void aBlobThatIsNoFileGetsOneClearLine(String path, String words) {
        Child.Outcome outcome = ToolsTest.run("sample", "blob", path);

        assertThat(outcome.status()).isOne();
        assertThat(outcome.lines()).singleElement().asString().startsWith("error: " + words);
    }

    @Test
    void theCounterAndTheBalanceUnderTheLockAreExact() {
        assertThat(sample("counter")).contains("counter 1000, with 1000 different tickets", "balance 10000");
    }

    @Test
    void theListAndTheManualNameTheSameSamples() throws IOException {
        String page = Files.readString(Prerequisites.ROOT.resolve("docs/samples.md"));

        assertThat(listed).startsWith("cache").isEqualTo(found("^\\| `(\\S+)` \\|", page));
        assertThat(found("]\\((\\.\\./[^)]+)\\)", page))
                .isNotEmpty()
                .allSatisfy(
                        link -> assertThat(Prerequisites.ROOT.resolve("docs").resolve(link))
                                .exists());
    }

    /** By the tests' sources, since some samples need a device and run only in the guest. */
    @Test
    void someTestRunsEachListedSample() throws IOException {
        List<String> run = new ArrayList<>();
        try (Stream<Path> files = Files.walk(Prerequisites.ROOT.resolve("it/src/test/java"))) {
            for (Path file :
                    files.filter(path -> path.toString().endsWith("Test.java")).toList()) {
                String source = Files.readString(file);
                run.addAll(found("(?:\\b(?:sample|serving)\\(|\"sample\",\\s*)\"([\\w-]+)", source));
                run.addAll(found("\"io\\.reactorrdma\\.samples\\.(\\w+)\\.\\w+Command\"", source));
            }
        }

        assertThat(listed).isNotEmpty().isSubsetOf(run);
    }
}
