package io.reactorrdma.bench;

import io.reactorrdma.bench.worker.Sample;
import io.reactorrdma.samples.support.Failure;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import reactor.core.publisher.Mono;

/** One of perftest's programs. It binds every address, so it runs only in the guest. */
record Perftest(String name, int size, String host) implements Contestant {
    private static final String PORT = "18515";

    @Override
    public Sample measure(Duration duration) {
        boolean latency = name.endsWith("_lat");
        List<String> server = new ArrayList<>(List.of(name, "-F", "-x", "1", "-p", PORT));
        server.addAll(name.contains("atomic") ? List.of() : List.of("-s", Integer.toString(size)));
        // Sleeping leaves the emulator to the device. It polls 16 completions an event, so more could be left unseen.
        server.addAll(name.contains("read") ? List.of("--events", "--tx-depth=16") : List.of());
        // By a count, as its own clock takes whole seconds and leaves out the median.
        server.addAll(List.of("-n", Long.toString(Math.max(20, duration.toMillis() / (latency ? 1 : 5)))));
        // It spins and never yields, so Soft-RoCE's own threads would otherwise wait for the scheduler's tick.
        server.addAll(0, List.of("chrt", "--idle", "0"));
        List<String> client = new ArrayList<>(List.of("taskset", "-c", "1"));
        client.addAll(server);
        client.add(host);
        server.addAll(0, List.of("taskset", "-c", "0"));
        Program listening = new Program(server, Map.of());
        try (listening) {
            Mono.fromCallable(() -> Files.readString(Path.of("/proc/net/tcp")))
                    .delaySubscription(Duration.ofMillis(100))
                    .repeat()
                    .filter(sockets -> sockets.contains(":%04X 00000000:0000 0A".formatted(Integer.parseInt(PORT))))
                    .blockFirst(Duration.ofMinutes(1));
            String[] columns = Program.run(client, Duration.ofMinutes(5)).stream()
                    .filter(line -> line.matches("\\s*\\d+\\s+\\d+\\s.*"))
                    .findFirst()
                    .orElseThrow(() -> new Failure(name + " printed no result."))
                    .strip()
                    .split("\\s+", -1);
            // It halves a send's round trip, and gives bandwidth in MiB/s.
            return latency
                    ? new Sample(Double.parseDouble(columns[4]) * (name.contains("send") ? 2 : 1), 0, 0)
                    : new Sample(0, 0, Double.parseDouble(columns[3]) * (1 << 20) / size);
        }
    }
}
