package io.reactorrdma.samples.check;

import java.time.Duration;
import java.util.List;

/**
 * How a case went.
 *
 * @param transport empty if the ends did not connect
 * @param output what both ends printed, after a failure
 * @param facts lines for the end of the report
 */
record Result(
        String name,
        Verdict verdict,
        String reason,
        String transport,
        Duration time,
        List<String> output,
        List<String> facts) {
    enum Verdict {
        PASS,
        FAIL,
        SKIP
    }

    static Result skipped(String name, String reason) {
        return new Result(name, Verdict.SKIP, reason, "", Duration.ZERO, List.of(), List.of());
    }

    static Result failed(String name, String reason) {
        return new Result(name, Verdict.FAIL, reason, "", Duration.ZERO, List.of(), List.of());
    }

    static long count(List<Result> results, Verdict verdict) {
        return results.stream().filter(result -> result.verdict == verdict).count();
    }

    double seconds() {
        return time.toMillis() / 1e3;
    }
}
