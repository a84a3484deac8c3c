package io.reactorrdma.it.suites;

import io.reactorrdma.it.support.Prerequisites;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;

/** Runs jobs two at a time, the longest first. A guest takes one thread of the host, so that suits two CPUs. */
final class Lanes {
    static final Path FOLDER = Prerequisites.ROOT.resolve("target/tests");

    private static final int COUNT = 2;

    static {
        Runtime.getRuntime()
                .addShutdownHook(
                        new Thread(() -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroy)));
    }

    private Lanes() {}

    static List<Result> run(List<Job> jobs, List<String> overrides, ToLongFunction<Job> leastTests, boolean failFast)
            throws InterruptedException, ExecutionException {
        ExecutorService threads = Executors.newFixedThreadPool(COUNT);
        CompletionService<Result> ended = new ExecutorCompletionService<>(threads);
        jobs.stream()
                .sorted(Comparator.comparingInt(job -> -job.suite().seconds))
                .forEach(job -> ended.submit(() -> new Execution(job, FOLDER.resolve(job.suite().name))
                        .run(overrides, leastTests.applyAsLong(job))));
        List<Result> results = new ArrayList<>();
        try {
            while (results.size() < jobs.size()
                    && (!failFast || results.stream().allMatch(Result::passed))) {
                Result result = ended.take().get();
                results.add(result);
                Summary.printProgress(result, results.size(), jobs.size());
            }
            return results;
        } finally {
            threads.shutdownNow();
            threads.awaitTermination(1, TimeUnit.MINUTES);
        }
    }
}
