package io.reactorrdma.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.reactorrdma.bench.worker.Keys;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Launcher;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code bench} command. */
@Command(
        name = "./run bench",
        description = "Measures this library beside its peers, by turns, and reports the ratios.")
public final class Bench extends Launcher implements Callable<Integer> {

    private static final ObjectMapper JSON = new ObjectMapper();

    /** With two CPUs, the compiler needs this long. */
    private static final Duration WARM_UP = Duration.ofSeconds(7);

    private final Path root =
            Path.of(System.getProperty("reactorrdma.root", ".")).toAbsolutePath();
    private final List<Row> rows = new ArrayList<>();

    @Option(names = "--quick", description = "One short pair, cold: shows only that it all runs.")
    boolean quick;

    @Option(names = "--json", description = "Print one JSON object a row instead of a table.")
    boolean json;

    @Option(names = "--only", paramLabel = "REGEX", description = "Run only the works whose names contain a match.")
    Pattern only = Pattern.compile("");

    @Option(names = "--pairs", paramLabel = "N", description = "Runs of each contestant. Default: 5.")
    int pairs = 5;

    @Option(names = "--chart", paramLabel = "FILE", description = "Draw the targets' rows there, as SVG.")
    @Nullable
    Path chart;

    @Option(names = "--java", paramLabel = "PROGRAM", description = "The java that runs the contestants.")
    @Nullable
    Path java;

    private Bench() {}

    public static void main(String[] arguments) {
        new Bench().launch(arguments);
    }

    @Override
    public Integer call() throws IOException {
        Failure.require(pairs >= 1 && pairs <= 1000, "--pairs takes a number from 1 to 1000.");
        // A stopped process would not hear that we have gone.
        Runtime.getRuntime()
                .addShutdownHook(new Thread(
                        () -> ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly)));
        System.setProperty(
                Keys.PROPERTY, Keys.generate(root.resolve("it/bench/target")).toString());
        if (java != null) {
            System.setProperty(Workers.JAVA, java.toString());
        }
        List<List<Heat>> groups = chosen(new Programme(root, twoCpus(), javaVersion() >= 21).all());
        Failure.require(!groups.isEmpty(), "No work matches " + only + ". Try shm or tcp.");
        if (!json) {
            System.out.println(Table.HEADER);
        }
        for (List<Heat> group : groups) {
            run(group);
        }

        if (chart != null) {
            Files.writeString(chart, Chart.of(rows));
        }
        return 0;
    }

    private int javaVersion() {
        return java == null
                ? Runtime.version().feature()
                : Integer.parseInt(
                        Program.run(java.toString(), "--version").get(0).replaceFirst("\\D*(\\d+).*", "$1"));
    }

    private List<List<Heat>> chosen(List<List<Heat>> groups) {
        return groups.stream()
                .map(group -> group.stream()
                        .filter(heat -> only.matcher(heat.work()).find())
                        .toList())
                .filter(group -> !group.isEmpty())
                .toList();
    }

    private static List<Integer> twoCpus() throws IOException {
        String allowed =
                Files.readString(Path.of("/proc/self/status")).replaceAll("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
        List<Integer> cpus = Arrays.stream(allowed.split(",", -1))
                .map(range -> range.split("-", -1))
                .flatMap(ends -> IntStream.rangeClosed(
                                Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
                        .boxed())
                .limit(2)
                .toList();
        Failure.require(cpus.size() == 2, "The benchmarks need two CPUs, and this process may use only one.");
        return cpus;
    }

    private Heat.Schedule scheduleOf(Heat heat) {
        if (quick) {
            return new Heat.Schedule(1, Duration.ofMillis(20), Duration.ZERO);
        }
        // Each run has a new connection, whose first long messages touch new pages.
        return new Heat.Schedule(pairs, Duration.ofMillis(heat.size() >= 8 << 20 ? 2000 : 500), WARM_UP);
    }

    private void run(List<Heat> group) throws IOException {
        try {
            for (Heat heat : group) {
                for (Row row : heat.run(scheduleOf(heat))) {
                    report(row);
                }
            }
        } finally {
            group.forEach(heat -> heat.contestants().forEach(Contestant::stop));
        }
    }

    private void report(Row row) throws IOException {
        rows.add(row);
        System.out.println(json ? JSON.writeValueAsString(row) : Table.lineOf(row));
    }
}
