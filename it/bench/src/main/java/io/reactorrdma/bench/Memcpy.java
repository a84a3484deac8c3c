package io.reactorrdma.bench;

import io.reactorrdma.bench.worker.Sample;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** The C library's memcpy, on as much memory as our writes go through. */
record Memcpy(Path root, int size, int cpu) implements Contestant {
    @Override
    public String name() {
        return "memcpy";
    }

    @Override
    public Sample measure(Duration duration) {
        String program = root.resolve("it/bench/target/copy_rate").toString();
        if (!Files.exists(Path.of(program))) {
            Program.run(
                    "cc", "-O2", "-o", program, root.resolve("it/c/copy_rate.c").toString());
        }
        String rate = Program.run("taskset", "-c", "" + cpu, program, "" + size, "" + duration.toMillis() / 1e3)
                .get(0);
        return new Sample(0, 0, Double.parseDouble(rate));
    }
}
