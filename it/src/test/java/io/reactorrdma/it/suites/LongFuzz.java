package io.reactorrdma.it.suites;

import static io.reactorrdma.it.suites.SuitesTest.LOOPBACK;
import static io.reactorrdma.it.suites.SuitesTest.at;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;

/** What {@code ./run fuzz} runs: seed after seed until the time is up. Its name keeps it out of other builds. */
class LongFuzz {
    @TestFactory
    @Timeout(value = 30, unit = TimeUnit.DAYS)
    Stream<DynamicNode> seeds() {
        long first = Long.getLong("it.seed", 1);
        long started = System.nanoTime();
        long nanos = TimeUnit.MINUTES.toNanos(Long.getLong("it.fuzzMinutes", 1));
        return LongStream.iterate(first, seed -> seed == first || System.nanoTime() - started < nanos, seed -> seed + 1)
                .mapToObj(LongFuzz::pass);
    }

    private static DynamicNode pass(long seed) {
        System.out.println("Fuzzing with seed " + seed);
        try {
            return DynamicContainer.dynamicContainer(
                    "seed " + seed,
                    Run.make(
                            false,
                            new Run("fuzz-c", List.of(), List.of("-Dit.seed=" + seed), List.of("suites.ShmFuzzTest")),
                            run("fuzz-shm", seed, 1000),
                            run("fuzz-tcp", seed, 300, at(LOOPBACK + "tcp")),
                            run("fuzz-tcp-rxm", seed, 50, at(LOOPBACK + "tcp;ofi_rxm"))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Run run(String name, long seed, int rounds, String... more) {
        List<String> options = new ArrayList<>(
                List.of("-Dit.seed=" + seed, "-Dit.fuzzRounds=" + Integer.getInteger("it.fuzzRounds", rounds)));
        options.addAll(List.of(more));
        return Sanitized.run(name, options, List.of("fuzz"));
    }
}
