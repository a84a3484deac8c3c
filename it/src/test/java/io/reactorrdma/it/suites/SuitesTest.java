package io.reactorrdma.it.suites;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

/** The table of suites, and choosing from it. */
class SuitesTest {
    private final List<Suite> suites = Suites.all();

    private static List<Job> chosen(String... options) {
        Runner runner = new Runner();
        new CommandLine(runner).setCaseInsensitiveEnumValuesAllowed(true).parseArgs(options);
        return runner.chosenJobs();
    }

    private static List<String> names(String... options) {
        return chosen(options).stream().map(job -> job.suite().name).toList();
    }

    @Test
    void everyTestClassIsInASuite() {
        List<String> run =
                suites.stream().flatMap(suite -> suite.classes().stream()).toList();

        assertThat(suites).allSatisfy(suite -> assertThat(run).containsAll(suite.classesOfModule()));
    }

    @Test
    void everySuiteHasACountAndEveryCountASuite() throws IOException {
        assertThat(new Counts().bySuite().keySet())
                .as("the suites in %s. ./run test --only SUITE adds one", Counts.FILE)
                .containsExactlyInAnyOrderElementsOf(names("--full"));
    }

    @Test
    void aQuickRunIsTheGateWithoutItsGuestsAndVariants() {
        assertThat(names())
                .filteredOn(name -> !names("--quick").contains(name))
                .containsExactly(
                        "verbs",
                        "iwarp",
                        "tls",
                        "no-natives",
                        "sanitized-shm",
                        "strict",
                        "efa-slice",
                        "netty-outside",
                        "manual",
                        "blockhound-shm");
        assertThat(names("--quick", "--only", "tls")).contains("tls");
    }

    @Test
    void thePartsMakeUpAFullRun() {
        assertThat(names("--full", "gate")).isEqualTo(names());
        assertThat(names("--full", "gate,host", "device", "tools"))
                .isEqualTo(suites.stream().map(suite -> suite.name).toList());
    }

    @ParameterizedTest
    @CsvSource({
        "TagsTest, shm:TagsTest",
        "io.reactorrdma.it.contract.TagsTest#a*, shm:TagsTest",
        "RegionTest, unit:RegionTest",
        "verbs:ScaleTest, verbs:ScaleTest",
        "tcp:Tags* tcp:OrderTest, tcp:TagsTest tcp:OrderTest",
        "blockhound-shm*:TagsTest, blockhound-shm:TagsTest blockhound-shm-masked:TagsTest",
        "TagsTest.java shm:OrderTest#a(int)[2], shm:TagsTest shm:OrderTest",
        "lint, lint:LintTest"
    })
    void onlyTakes(String patterns, String expected) {
        assertThat(chosen(("--only " + patterns).split(" ")).stream()
                        .flatMap(job ->
                                job.classes().stream().map(name -> job.suite().name + name.replaceAll(".*\\.", ":")))
                        .collect(joining(" ")))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({
        "--only nosuch, there is no suite",
        "--only tcp:NoSuchTest, no test class matches",
        "--only (, is not SUITE",
        "--only verbs --quick, leave out --quick",
        "--only shm verbs:TagsTest --quick, verbs:TagsTest needs a verbs device",
        "--only shm -Dit.seed=5, with --seed",
        "--full hots, 'gate, host, device, tools'",
        "TagsTest, after --only",
        "--only shm --full, do not go together"
    })
    void aChoiceOfNothingIsRefused(String options, String words) {
        assertThatThrownBy(() -> chosen(options.split(" "))).hasMessageContaining(words);
    }
}
