package io.reactorrdma.samples.check;

import io.reactorrdma.samples.check.Result.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints the results as they come. */
final class Report {
    private final List<Result> results = new ArrayList<>();

    void begin(List<String> heading) {
        heading.forEach(Report::print);
        print("");
    }

    void add(Result result) {
        results.add(result);
        print(String.format(
                Locale.ROOT,
                "%s  %-28s %-6s %6.2f s  %s",
                result.verdict().name().toLowerCase(Locale.ROOT),
                result.name(),
                result.transport(),
                result.seconds(),
                result.reason()));
        result.output().forEach(line -> print("      " + line));
    }

    void end() {
        List<String> transports = results.stream()
                .map(Result::transport)
                .filter(transport -> !transport.isEmpty())
                .distinct()
                .toList();
        for (Result result : results) {
            if (!result.facts().isEmpty()) {
                print("");
                result.facts().forEach(Report::print);
            }
        }
        print("");
        print(Result.count(results, Verdict.PASS) + " passed, " + Result.count(results, Verdict.FAIL) + " failed, "
                + Result.count(results, Verdict.SKIP) + " skipped"
                + (transports.isEmpty() ? "" : ", over " + String.join(" and ", transports)));
    }

    List<Result> results() {
        return results;
    }

    boolean hasFailure() {
        return Result.count(results, Verdict.FAIL) > 0;
    }

    /** What another machine printed must not steer this one's terminal. */
    private static void print(String line) {
        System.out.println(line.replace("\t", "    ").replaceAll("\\p{Cc}", "?").stripTrailing());
    }
}
