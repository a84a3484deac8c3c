package io.reactorrdma.it.suites;

import static java.util.stream.Collectors.joining;

import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Launcher;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code ./run test}, once everything is built. That script describes the options. */
@Command(name = "./run test")
public final class Runner extends Launcher implements Callable<Integer> {
    @Option(names = "--quick")
    boolean quick;

    @Option(names = "--full", arity = "0..*", split = ",", paramLabel = "PART")
    List<Part> parts;

    @Option(names = "--only", arity = "1..*", paramLabel = "PATTERN")
    List<String> patterns;

    @Option(names = "--seed", paramLabel = "S")
    Long seed;

    @Option(names = "--fail-fast")
    boolean failFast;

    @Option(names = "--list")
    boolean list;

    @Option(names = "-D", paramLabel = "NAME=VALUE")
    Map<String, String> properties = new LinkedHashMap<>();

    @Parameters(hidden = true)
    List<String> strays = new ArrayList<>();

    public static void main(String[] arguments) {
        new Runner().launch(arguments);
    }

    @Override
    public Integer call() throws IOException, InterruptedException, ExecutionException {
        List<Job> jobs = chosenJobs();
        if (list) {
            jobs.forEach(Runner::describe);
            return 0;
        }
        if (parts == null && patterns == null && !Prerequisites.canHaveNewer("libfabric")) {
            Map<Boolean, List<Job>> byNeed = jobs.stream()
                    .collect(Collectors.partitioningBy(job -> job.suite().needsNewerLibfabric()));
            System.out.println("Leaving out "
                    + byNeed.get(true).stream().map(job -> job.suite().name).collect(joining(" and "))
                    + ", which need micromamba or NEWER_LIBFABRIC.");
            jobs = byNeed.get(false);
        }
        long chosenSeed = seed != null ? seed : parts != null ? newSeed() : 1;
        System.out.printf(
                "Running %d of %d suites with --seed %d%n",
                jobs.size(), Suites.all().size(), chosenSeed);
        List<String> overrides = new ArrayList<>(List.of("-Dit.seed=" + chosenSeed));
        properties.forEach((name, value) -> overrides.add("-D" + name + "=" + value));

        // A property can change how many tests there are.
        boolean counted = properties.isEmpty();
        if (!counted) {
            System.out.println("With -D, the numbers of tests are not checked.");
        }
        if (patterns == null) {
            Execution.empty(Lanes.FOLDER);
        }
        Counts counts = new Counts();
        Instant started = Instant.now();
        List<Result> results = Lanes.run(jobs, overrides, job -> counted ? counts.leastFor(job) : 1, failFast);
        if (counted && !"true".equals(System.getenv("CI"))) {
            counts.raise(results);
        }
        return finish(results, started);
    }

    static long newSeed() {
        return ThreadLocalRandom.current().nextInt(2, 1_000_000_000);
    }

    /** Prints the summary, and returns the exit status. */
    static int finish(List<Result> results, Instant started) {
        Duration build = Duration.ofSeconds(Long.getLong("it.buildSeconds", 0));
        Summary.print(results, build, Duration.between(started, Instant.now()));
        return results.stream().allMatch(Result::passed) ? 0 : 1;
    }

    List<Job> chosenJobs() {
        Failure.require(
                strays.isEmpty(),
                strays + " is no option, and no part of --full (gate, host, device, tools); name a test after --only");
        Failure.require(!properties.containsKey("it.seed"), "give the seed with --seed, not with -Dit.seed");
        Failure.require(parts == null || patterns == null, "--full and --only do not go together; leave one out");
        List<Suite> suites = Suites.all();
        if (patterns == null) {
            return allowed(
                    "all of that",
                    suites.stream().filter(suite -> isChosen(suite.part)).map(Job::whole));
        }
        return Job.merge(patterns.stream()
                .flatMap(pattern -> allowed(pattern, Job.matching(pattern, suites).stream()).stream())
                .toList());
    }

    private List<Job> allowed(String name, Stream<Job> asked) {
        List<Job> jobs = asked.filter(job -> !quick || isQuick(job.suite())).toList();
        Failure.require(!jobs.isEmpty(), name + " needs a verbs device or the guest; leave out --quick");
        return jobs;
    }

    private boolean isQuick(Suite suite) {
        return !suite.needsDevice() && !(suite.isVariant() && parts == null && patterns == null);
    }

    private boolean isChosen(Part part) {
        return parts == null ? list || part == Part.GATE : parts.isEmpty() || parts.contains(part);
    }

    private static void describe(Job job) {
        System.out.printf(
                "%s (%s)%n    %s%n",
                job.suite().name,
                job.suite().part.name().toLowerCase(Locale.ROOT),
                job.classes().stream().map(name -> name.replaceAll(".*\\.", "")).collect(joining(" ")));
    }
}
