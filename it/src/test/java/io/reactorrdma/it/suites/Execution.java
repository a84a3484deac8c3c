package io.reactorrdma.it.suites;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.reactorrdma.it.suites.Verdict.Status;
import java.io.File;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One run of a job. It passes only if its JVM ended well, reported enough tests, and left no finding. */
final class Execution {
    /** Each test has its own timeout, so this ends only a JVM or a guest that is stuck as a whole. */
    private static final Duration LONGEST = Duration.ofMinutes(45);

    private static final Pattern JVM_COMPLAINT =
            Pattern.compile("WARNING in native method|WARNING: JNI|FATAL ERROR in native|Warning: SIG");
    private static final int LOG_LINES_SHOWN = 40;

    private final Job job;
    private final Path folder;
    private final Path log;
    private final List<Verdict> verdicts = new ArrayList<>();
    private final List<Verdict> ownFailures = new ArrayList<>();

    Execution(Job job, Path folder) {
        this.job = job;
        this.folder = folder;
        log = folder.resolve("log");
    }

    Result run(List<String> overrides, long leastTests) throws IOException, InterruptedException {
        long started = System.nanoTime();
        empty(folder);
        try {
            judge(runToEnd(new Launch(job, folder).command(overrides)), leastTests);
        } catch (IOException | RuntimeException | AssertionError e) {
            ownFailures.add(Verdict.failure("could be run", e.toString()));
        }
        if (!ownFailures.isEmpty()) {
            JunitXml.writeFailures(folder.resolve("TEST-suite.xml"), job.suite().name, ownFailures);
        }
        verdicts.addAll(ownFailures);
        return new Result(job, Duration.ofNanos(System.nanoTime() - started), verdicts);
    }

    static void empty(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(Files.createDirectories(folder))) {
            files.skip(1).sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        }
    }

    private int runToEnd(ProcessBuilder command) throws IOException, InterruptedException {
        command.environment().put("GUEST_SECONDS", Long.toString(LONGEST.toSeconds()));
        Process process = command.redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .redirectInput(new File("/dev/null"))
                .start();
        try {
            if (!process.waitFor(LONGEST.toSeconds(), TimeUnit.SECONDS)) {
                throw new IOException("It was stopped after " + LONGEST.toMinutes() + " minutes. See " + log);
            }
            return process.exitValue();
        } finally {
            List<ProcessHandle> descendants = process.descendants().toList();
            process.destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
        }
    }

    private void judge(int status, long leastTests) throws IOException {
        for (Path report : filesNamed("TEST-*.xml")) {
            verdicts.addAll(JunitXml.read(report));
        }
        List<String> lines = Files.readAllLines(log, ISO_8859_1);
        long count = Result.count(verdicts);
        if (status != 0 && verdicts.stream().noneMatch(verdict -> verdict.status() == Status.FAILED)) {
            List<String> end = lines.subList(Math.max(0, lines.size() - LOG_LINES_SHOWN), lines.size());
            ownFailures.add(Verdict.failure("ran to its end", "Exit status " + status + "\n" + String.join("\n", end)));
        } else if (job.isWhole() && count < leastTests) {
            String words =
                    "It ran %d tests, and should run %d. If some were removed on purpose, lower the number in %s.";
            ownFailures.add(Verdict.failure("ran all its tests", words.formatted(count, leastTests, Counts.FILE)));
        } else {
            job.methods().forEach(this::requireOneLike);
        }
        lines.stream()
                .filter(JVM_COMPLAINT.asPredicate())
                .findFirst()
                .ifPresent(line -> ownFailures.add(Verdict.failure("the JVM has no complaint", line)));
        for (Path finding : filesNamed(Launch.FINDING + "*")) {
            ownFailures.add(Verdict.failure(finding.getFileName().toString(), Files.readString(finding, ISO_8859_1)));
        }
    }

    private void requireOneLike(String wanted) {
        if (verdicts.stream()
                .filter(Verdict::counts)
                .noneMatch(verdict -> verdict.method().matches(wanted))) {
            List<String> suites = Suites.all().stream()
                    .filter(suite -> !Collections.disjoint(suite.classes(), job.classes()))
                    .map(suite -> suite.name)
                    .filter(name -> !name.equals(job.suite().name))
                    .toList();
            String words = "No test like " + Job.glob(wanted) + " ran. It has another name"
                    + (suites.isEmpty() ? "." : ", or applies only to another of the suites " + suites + ".");
            ownFailures.add(Verdict.failure("ran what was asked for", words));
        }
    }

    private List<Path> filesNamed(String glob) throws IOException {
        List<Path> found = new ArrayList<>();
        try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, glob)) {
            files.forEach(found::add);
        }
        return found;
    }
}
