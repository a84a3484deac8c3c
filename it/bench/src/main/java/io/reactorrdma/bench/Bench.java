package io.reactorrdma.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.reactorrdma.bench.worker.Keys;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Launcher;
import io.reactorrdma.samples.support.Shell;
import io.reactorrdma.samples.support.Subprocess;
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
    private static final String GUEST_HOST = "192.0.2.1";
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Path root =
            Path.of(System.getProperty("reactorrdma.root", ".")).toAbsolutePath();
    private final List<Row> rows = new ArrayList<>();

    @Option(names = "--quick", description = "One short pair, cold and with no guest: shows only that it all runs.")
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

    @Option(names = "--in-guest", hidden = true)
    boolean inGuest;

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
        if (!inGuest) {
            System.setProperty(
                    Keys.PROPERTY,
                    Keys.generate(root.resolve("it/bench/target")).toString());
        }
        Programme programme = new Programme(root, twoCpus());
        List<List<Heat>> guest = chosen(programme.inGuest(GUEST_HOST));
        List<List<Heat>> groups = inGuest ? guest : chosen(programme.onHost());
        boolean boots = !inGuest && !guest.isEmpty() && (!quick || groups.isEmpty());
        Failure.require(
                boots || !groups.isEmpty(),
                "No work matches " + only + ". Try shm, tcp or " + Programme.SOFT_ROCE + ".");
        if (!json) {
            System.out.println(Table.HEADER);
        }
        for (List<Heat> group : groups) {
            run(group);
        }
        if (boots) {
            runInGuest();
        }
        if (chart != null) {
            Files.writeString(chart, Chart.of(rows));
        }
        return 0;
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

    private Heat.Schedule scheduleOf(Heat heat, boolean isFirst) {
        if (quick) {
            return new Heat.Schedule(1, Duration.ofMillis(20), Duration.ZERO);
        }
        if (inGuest) {
            // At under a thousand operations a second, the JIT compiler is busy for most of a minute.
            return new Heat.Schedule(pairs, Duration.ofSeconds(2), Duration.ofSeconds(60));
        }
        boolean hasTail = heat.metrics().contains(Metric.P99);
        boolean hasTarget = heat.rivals().stream().anyMatch(rival -> rival.target() != null);
        return hasTarget
                ? new Heat.Schedule(pairs, Duration.ofMillis(500), Duration.ofSeconds(7))
                : new Heat.Schedule(
                        pairs, Duration.ofMillis(hasTail ? 600 : 200), Duration.ofMillis(isFirst ? 6000 : 1600));
    }

    private void run(List<Heat> group) throws IOException {
        try {
            for (int i = 0; i < group.size(); i++) {
                for (Row row : group.get(i).run(scheduleOf(group.get(i), i == 0))) {
                    report(row);
                }
            }
        } finally {
            group.forEach(heat -> heat.contestants().forEach(Contestant::stop));
        }
    }

    private void runInGuest() throws IOException {
        List<String> inside =
                Subprocess.java(Bench.class.getName(), "--in-guest", "--json", "--only=" + only, "--pairs=" + pairs);
        inside.addAll(quick ? List.of("--quick") : List.of());
        for (String line : Program.run(
                List.of(root.resolve("it/guest/boot").toString(), Shell.quote(inside)), Duration.ofMinutes(20))) {
            report(JSON.readValue(line, Row.class));
        }
    }

    private void report(Row row) throws IOException {
        rows.add(row);
        System.out.println(json ? JSON.writeValueAsString(row) : Table.lineOf(row));
    }
}
