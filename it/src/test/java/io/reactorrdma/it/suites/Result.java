package io.reactorrdma.it.suites;

import io.reactorrdma.it.suites.Verdict.Status;
import java.time.Duration;
import java.util.List;

/** How a job ended. */
record Result(Job job, Duration time, List<Verdict> verdicts) {
    List<Verdict> with(Status status) {
        return verdicts.stream().filter(verdict -> verdict.status() == status).toList();
    }

    boolean passed() {
        return with(Status.FAILED).isEmpty();
    }

    /** Returns the number that is held against {@link Counts}. */
    static long count(List<Verdict> verdicts) {
        return verdicts.stream().filter(Verdict::counts).count();
    }
}
