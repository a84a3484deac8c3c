package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Needs;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The benchmarks run, with every peer. How fast is not for a test to say. */
class BenchTest {
    private static List<JsonNode> run(String... options) throws IOException {
        Path target = Needs.ROOT.resolve("it/bench/target");
        List<String> command = Child.java(
                "-cp",
                target.resolve("classes") + File.pathSeparator + Files.readString(target.resolve("classpath")),
                "-Dreactorrdma.root=" + Needs.ROOT,
                "io.reactorrdma.bench.Bench",
                "--quick",
                "--json");
        command.addAll(List.of(options));
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome(Duration.ofMinutes(10));
        assertThat(outcome.status()).as(outcome.text()).isZero();
        List<JsonNode> rows = new ArrayList<>();
        for (String line :
                outcome.lines().stream().filter(text -> text.startsWith("{")).toList()) {
            rows.add(new ObjectMapper().readTree(line));
        }
        assertThat(rows)
                .filteredOn(row -> row.hasNonNull("against"))
                .allSatisfy(row ->
                        assertThat(row.get("ratio").asDouble()).isPositive().isFinite());
        return rows;
    }

    @Test
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void everyRowOnTheHostRunsAndIsDrawn(@TempDir Path folder) throws IOException {
        Path chart = folder.resolve("chart.svg");

        assertThat(run("--chart=" + chart))
                .extracting(row -> row.get("against").asText())
                .contains(
                        "Aeron IPC", "Aeron UDP", "JUCX sm", "JUCX tcp", "Reactor Netty", "memcpy", "RSocket over TCP");
        assertThat(chart).content().contains("shm, 64 B stream / Aeron IPC").endsWith("</svg>\n");
    }

    @Test
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void everyRowInTheGuestRuns() throws IOException {
        assumeFalse(Boolean.getBoolean("it.quick"), "a quick run leaves out devices");

        assertThat(run("--only=Soft-RoCE"))
                .extracting(row -> row.get("against").asText())
                .containsExactly("ib_write_bw", "ib_read_bw", "ib_send_lat", "ib_atomic_lat");
    }
}
