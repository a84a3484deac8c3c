package io.reactorrdma.it.suites;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.fail;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Needs;
import io.reactorrdma.it.support.Report;
import io.reactorrdma.samples.support.Shell;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;

/**
 * Tests in a JVM of their own.
 *
 * @param name also of the file that gets the results
 * @param environment settings of the form NAME=value
 * @param tests packages and classes under {@code io.reactorrdma.it}
 */
record Run(String name, List<String> environment, List<String> options, List<String> tests) {
    static final Path FOLDER = Needs.ROOT.resolve("it/target/suites");
    static final List<String> SUITE = List.of("contract", "transport", "scenarios");
    private static final Duration LONGEST = Duration.ofMinutes(31);

    static List<String> suiteAnd(String... more) {
        return Stream.concat(SUITE.stream(), Stream.of(more)).toList();
    }

    Run with(String setting) {
        return new Run(
                name, Stream.concat(environment.stream(), Stream.of(setting)).toList(), options, tests);
    }

    /** Makes the runs one after the other, on this host or in one boot of the guest. */
    static List<DynamicNode> make(boolean inGuest, Run... runs) throws IOException {
        Files.createDirectories(FOLDER);
        for (Run run : runs) {
            Files.deleteIfExists(FOLDER.resolve(run.name));
            for (Path finding : run.findings()) {
                Files.delete(finding);
            }
        }
        String script = Stream.of(runs).map(run -> run.command(inGuest)).collect(joining("\n"));
        ProcessBuilder runner = inGuest
                ? new ProcessBuilder(Needs.ROOT.resolve("it/guest/boot").toString(), script)
                : new ProcessBuilder("bash", "-c", script);
        if (inGuest && script.contains("PmemTest")) {
            runner.environment().put("GUEST_PMEM", blankNvdimm().toString());
        }
        String log =
                new Child(runner.directory(FOLDER.toFile())).outcome(LONGEST).text();
        Files.writeString(runs[0].log(), log);
        List<DynamicNode> results = new ArrayList<>();
        for (Run run : runs) {
            results.add(Report.read(run.name, FOLDER.resolve(run.name), log));
            for (Path finding : run.findings()) {
                String text = Files.readString(finding, ISO_8859_1);
                results.add(
                        DynamicTest.dynamicTest(finding.getFileName().toString(), () -> fail(finding + ":\n" + text)));
            }
        }
        return results;
    }

    /** Returns how the names of files begin in which a process of a run reports a defect. Any such file fails it. */
    static Path findingsOf(String name) {
        return FOLDER.resolve(name + ".finding");
    }

    private List<Path> findings() throws IOException {
        try (Stream<Path> files = Files.list(FOLDER)) {
            return files.filter(
                            file -> file.toString().startsWith(findingsOf(name).toString()))
                    .toList();
        }
    }

    private static Path blankNvdimm() throws IOException {
        Path image = FOLDER.resolve("nvdimm.img");
        try (RandomAccessFile file = new RandomAccessFile(image.toFile(), "rw")) {
            file.setLength(0);
            file.setLength(256 << 20);
        }
        return image;
    }

    /** Returns the file with the output of the runs that began with this one. */
    Path log() {
        return FOLDER.resolve(name + ".log");
    }

    private String command(boolean inGuest) {
        List<String> words = new ArrayList<>(List.of("env"));
        words.addAll(environment);
        words.addAll(Child.java("-Dit.root=" + Needs.ROOT, "-Dit.guest=" + inGuest));
        for (String property : List.of("it.seed", "it.fuzzRounds")) {
            if (System.getProperty(property) != null) {
                words.add("-D" + property + "=" + System.getProperty(property));
            }
        }
        words.addAll(options);
        words.addAll(List.of(Report.class.getName(), FOLDER.resolve(name).toString()));
        tests.forEach(test -> words.add("io.reactorrdma.it." + test));
        return Shell.quote(words);
    }
}
