package io.reactorrdma.it.suites;

import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.samples.support.Failure;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;

/** The least number of tests that each suite must run, so that a wrong filter or assumption cannot hide some. */
final class Counts {
    static final String FILE = "it/test-counts.properties";

    private static final String HEADER =
            "# A suite that runs fewer tests fails. ./run test raises these; lower them by hand.";

    private final Map<String, Long> least = new TreeMap<>();

    Counts() throws IOException {
        Properties stored = new Properties();
        try (Reader reader = Files.newBufferedReader(Prerequisites.ROOT.resolve(FILE))) {
            stored.load(reader);
        }
        for (String suite : stored.stringPropertyNames()) {
            String count = stored.getProperty(suite).strip();
            Failure.require(
                    count.matches("[0-9]{1,9}"), FILE + ": give " + suite + " a whole number, not \"" + count + "\"");
            least.put(suite, Long.parseLong(count));
        }
    }

    Map<String, Long> bySuite() {
        return least;
    }

    long leastFor(Job job) {
        return job.isWhole() ? least.getOrDefault(job.suite().name, 1L) : 1;
    }

    /** Stores the counts of the whole suites that passed with more tests than they had to. */
    void raise(List<Result> results) throws IOException {
        Map<String, Long> before = Map.copyOf(least);
        // The guest makes fewer trials than a card, and must reach these too.
        boolean onCard = Card.address().isPresent();
        results.stream()
                .filter(result -> !(onCard && result.job().suite().needsDevice()))
                .filter(result -> result.job().isWhole() && result.passed())
                .forEach(result -> least.merge(result.job().suite().name, Result.count(result.verdicts()), Math::max));
        if (!least.equals(before)) {
            List<String> lines = new ArrayList<>(List.of(HEADER));
            least.forEach((suite, count) -> lines.add(suite + " = " + count));
            Files.write(Prerequisites.ROOT.resolve(FILE), lines);
            System.out.println("There are new tests: commit " + FILE + " with them.");
        }
    }
}
