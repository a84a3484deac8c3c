package io.reactorrdma.bench;

import io.reactorrdma.bench.worker.Sample;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A program of it/c, which takes its arguments and then seconds, and prints operations a second. */
record CProgram(String name, Path source, List<Integer> cpus, List<Integer> arguments) implements Contestant {
    @Override
    public Sample measure(Duration duration) {
        Path program = source.resolveSibling("../bench/target").resolve(source.getFileName() + ".out");
        if (Files.notExists(program)) {
            Program.run("cc", "-O2", "-D_GNU_SOURCE", "-o", program.toString(), source.toString());
        }
        List<String> command = new ArrayList<>(List.of(
                "taskset",
                "-c",
                cpus.stream().map(String::valueOf).collect(Collectors.joining(",")),
                program.toString()));
        arguments.forEach(argument -> command.add(argument.toString()));
        command.add(Double.toString(duration.toMillis() / 1e3));
        return new Sample(
                0,
                0,
                Double.parseDouble(Program.run(command.toArray(String[]::new)).get(0)));
    }
}
