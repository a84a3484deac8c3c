package io.reactorrdma.it.suites;

import io.reactorrdma.samples.support.Launcher;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code ./run fuzz}, once everything is built. */
@Command(name = "./run fuzz", description = "Fuzzes under the sanitizers, seed after seed, until one fails.")
public final class LongFuzz extends Launcher implements Callable<Integer> {
    @Option(names = "--minutes", paramLabel = "N", description = "Begin no new seed after this long (10).")
    int minutes = 10;

    @Option(names = "--seed", paramLabel = "S", description = "The first seed; a random one if left out.")
    long seed = Runner.newSeed();

    public static void main(String[] arguments) {
        new LongFuzz().launch(arguments);
    }

    @Override
    public Integer call() throws InterruptedException, ExecutionException {
        List<Job> jobs = Stream.of(
                        new Suite("fuzz-c", Part.HOST, 1).tests("suites.ShmFuzzTest"),
                        fuzz("fuzz-shm", 1000),
                        new Suite("fuzz-jazzer", Part.HOST, 1)
                                .tests("suites.JazzerTest")
                                .options("-Dit.fuzzRounds=300"),
                        fuzz("fuzz-tcp", 300).onTcp(),
                        fuzz("fuzz-fabric", 50).onProvider("tcp;ofi_rxm"))
                .map(Job::whole)
                .toList();
        Instant started = Instant.now();
        Instant end = started.plus(Duration.ofMinutes(minutes));
        List<Result> results = new ArrayList<>();
        do {
            System.out.println("Fuzzing with --seed " + seed);
            results.addAll(Lanes.run(jobs, List.of("-Dit.seed=" + seed++), job -> 1, true));
        } while (Instant.now().isBefore(end) && results.stream().allMatch(Result::passed));
        return Runner.finish(results, started);
    }

    private static Suite fuzz(String name, int rounds) {
        return Sanitized.of(new Suite(name, Part.HOST, 1).tests("fuzz").options("-Dit.fuzzRounds=" + rounds));
    }
}
