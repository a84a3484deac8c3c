package io.reactorrdma.it.suites;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.summingDouble;

import io.reactorrdma.it.suites.Verdict.Status;
import io.reactorrdma.it.support.Prerequisites;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** What a run prints: each suite as it ends, and then what took the time and what failed. */
final class Summary {
    private static final int SLOWEST_CLASSES = 3;
    private static final int FAILURES_SHOWN = 10;
    private static final int LINES_OF_A_FAILURE = 45;
    private static final int LINES_OF_A_GIST = 8;
    private static final String FRAMEWORK_FRAME = "\\s*at (org\\.junit|java\\.base)\\b.*";

    private Summary() {}

    static void printProgress(Result result, int number, int total) {
        String name = result.job().suite().name;
        System.out.printf(
                "[%d/%d] %s %s in %s%n",
                number, total, name, result.passed() ? "passed" : "FAILED", clock(result.time()));
        result.with(Status.FAILED).stream().limit(FAILURES_SHOWN).forEach(failure -> {
            System.out.println("  " + title(result, failure));
            failure.details()
                    .lines()
                    .filter(line -> !line.matches(FRAMEWORK_FRAME))
                    .limit(LINES_OF_A_FAILURE)
                    .forEach(line -> System.out.println("    " + line));
        });
    }

    static void print(List<Result> results, Duration build, Duration tests) {
        String row = "%-22s %6s %6s %6s %7s  %s%n";
        System.out.printf("%n" + row, "suite", "time", "passed", "failed", "skipped", "slowest classes");
        results.stream()
                .sorted(Comparator.comparing(Result::time).reversed())
                .forEach(result -> System.out.printf(
                        row,
                        result.job().suite().name,
                        clock(result.time()),
                        result.with(Status.PASSED).size(),
                        result.with(Status.FAILED).size(),
                        result.with(Status.SKIPPED).size(),
                        slowestClasses(result)));
        System.out.println();
        for (Result result : results) {
            result.verdicts().stream()
                    .filter(Verdict::isSkippedForThisMachine)
                    .forEach(skip -> System.out.println("SKIPPED " + title(result, skip) + ": " + reasonOf(skip)));
            result.with(Status.FAILED)
                    .forEach(
                            failure -> System.out.println("FAILED " + title(result, failure) + ": " + gistOf(failure)));
        }
        System.out.printf(
                "It took %s: %s to install and build, %s to test. Logs and JUnit XML are in %s.%n",
                clock(build.plus(tests)), clock(build), clock(tests), Prerequisites.ROOT.relativize(Lanes.FOLDER));
        System.out.printf(
                "%d passed, %d failed, %d skipped%n",
                total(results, Status.PASSED), total(results, Status.FAILED), total(results, Status.SKIPPED));
    }

    private static String title(Result result, Verdict verdict) {
        return result.job().suite().name + ":" + verdict.simpleClassName() + "#" + verdict.name();
    }

    /** For a reader who has only the end of the output. */
    private static String gistOf(Verdict failure) {
        return failure.details()
                .lines()
                .map(String::strip)
                .filter(line ->
                        !line.isEmpty() && (!line.startsWith("at ") || line.startsWith("at io.reactorrdma.it.")))
                .limit(LINES_OF_A_GIST)
                .collect(joining(" | "));
    }

    private static String reasonOf(Verdict skip) {
        return skip.details()
                .substring(skip.details().indexOf(Prerequisites.LACKING))
                .split("\n")[0];
    }

    private static int total(List<Result> results, Status status) {
        return results.stream().mapToInt(result -> result.with(status).size()).sum();
    }

    private static String slowestClasses(Result result) {
        return result.verdicts().stream()
                .collect(groupingBy(Verdict::simpleClassName, summingDouble(Verdict::seconds)))
                .entrySet()
                .stream()
                .sorted(Map.Entry.<String, Double>comparingByValue().reversed())
                .limit(SLOWEST_CLASSES)
                .map(entry -> "%s %.0f s".formatted(entry.getKey(), entry.getValue()))
                .collect(joining(", "));
    }

    private static String clock(Duration time) {
        return "%d:%02d".formatted(time.toMinutes(), time.toSecondsPart());
    }
}
