package io.reactorrdma.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.bench.worker.Worker;
import io.reactorrdma.samples.support.Failure;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** A child process, which is killed if it takes too long to say something. */
final class Program implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(5);

    private final String name;
    private final Process process;
    private final BufferedReader output;

    Program(List<String> command, Map<String, String> environment) {
        name = command.get(0);
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        builder.environment().putAll(environment);
        try {
            process = builder.start();
        } catch (IOException e) {
            throw new Failure("Cannot start " + name + ": " + e.getMessage());
        }
        output = process.inputReader(UTF_8);
    }

    /** Runs a command to its end, and returns its lines. */
    static List<String> run(List<String> command, Duration patience) {
        try (Program program = new Program(command, Map.of())) {
            List<String> lines = new ArrayList<>();
            for (String line = program.nextLine(patience); line != null; line = program.nextLine(patience)) {
                lines.add(line);
            }
            Failure.require(program.process.onExit().join().exitValue() == 0, program.name + " has failed: " + lines);
            return lines;
        }
    }

    static List<String> run(String... command) {
        return run(List.of(command), PATIENCE);
    }

    private @Nullable String nextLine(Duration patience) {
        Disposable watchdog =
                Mono.delay(patience).subscribe(tick -> process.toHandle().destroy());
        try {
            return output.readLine();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            watchdog.dispose();
        }
    }

    void signal(String signal) {
        if (process.isAlive()) {
            run("kill", "-" + signal, Long.toString(process.pid()));
        }
    }

    /** Gives a worker a line, and returns its answer. */
    String ask(String question) {
        try {
            process.outputWriter(UTF_8).append(question).append('\n').flush();
        } catch (IOException e) {
            throw new Failure("A worker has ended before " + question + ".");
        }
        for (String line = nextLine(PATIENCE); line != null; line = nextLine(PATIENCE)) {
            if (line.startsWith(Worker.ANSWER)) {
                return line.substring(Worker.ANSWER.length());
            }
        }
        throw new Failure("A worker has ended, or has hung, in " + question + ".");
    }

    /** Gives it a moment to clean up after itself. */
    @Override
    public void close() {
        try {
            process.getOutputStream().close();
            process.waitFor(1, TimeUnit.SECONDS);
        } catch (IOException | InterruptedException e) {
            System.err.println(name + " did not end by itself: " + e);
        }
        process.destroyForcibly().onExit().join();
    }
}
