package io.reactorrdma.it.support;

import static io.reactorrdma.it.support.Checks.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.testing.Certificates;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Another process, whose output and errors are read line by line. */
public final class Child implements AutoCloseable {
    private static final String END = new String(new char[] {0});

    /** What makes a suite what it is, and so holds in its other processes too. */
    private static final List<String> INHERITED = List.of(Certificates.PROPERTY, TestTransport.SOCKET_PROVIDERS);

    private final Process process;
    private final BlockingQueue<String> lines = new LinkedBlockingQueue<>();

    /** How a process ended, and all that it printed. */
    public record Outcome(int status, List<String> lines) {
        public String text() {
            return String.join("\n", lines);
        }
    }

    public Child(ProcessBuilder builder) {
        try {
            process = builder.redirectErrorStream(true).start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Thread reader = new Thread(() -> {
            try {
                process.inputReader(UTF_8)
                        .lines()
                        .filter(Log.withoutIncidentals())
                        .forEach(lines::add);
            } catch (UncheckedIOException e) {
                lines.add("(output cut: " + e.getMessage() + ")");
            } finally {
                lines.add(END);
            }
        });
        reader.setDaemon(true);
        reader.start();
    }

    /** Returns the command that starts a JVM like this one, up to its class path. */
    public static List<String> java(String... rest) {
        return javaOn(System.getProperty("java.class.path"), rest);
    }

    public static List<String> javaOn(String classPath, String... rest) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-cp",
                classPath));
        for (String name : INHERITED) {
            if (System.getProperty(name) != null) {
                command.add("-D" + name + "=" + System.getProperty(name));
            }
        }
        command.addAll(List.of(rest));
        return command;
    }

    public static Child of(Class<?> main, String... arguments) {
        List<String> command = java(main.getName());
        command.addAll(List.of(arguments));
        return new Child(new ProcessBuilder(command));
    }

    public long pid() {
        return process.pid();
    }

    public void type(String line) {
        try {
            process.outputWriter(UTF_8).append(line).append('\n').flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String nextLine() {
        String line = take(Checks.TIMEOUT);
        assertThat(line).as("a line before the process ended").isNotEqualTo(END);
        return line;
    }

    private String take(Duration timeout) {
        try {
            String line = lines.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
            assertThat(line).as("output within " + timeout).isNotNull();
            return line;
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Waits for the end, which may take {@code timeout} after the last line. */
    public Outcome outcome(Duration timeout) {
        try (this) {
            List<String> all = new ArrayList<>();
            for (String line = take(timeout); !line.equals(END); line = take(timeout)) {
                all.add(line);
            }
            return new Outcome(await(process.onExit()).exitValue(), all);
        }
    }

    public Outcome outcome() {
        return outcome(Checks.TIMEOUT.multipliedBy(2));
    }

    public void signal(String name) {
        Outcome sent = new Child(new ProcessBuilder("kill", "-" + name, Long.toString(pid()))).outcome();
        assertThat(sent.status()).as(sent.text()).isZero();
        if (name.equals("STOP")) {
            Checks.eventually("every thread has stopped", this::isStopped);
        }
    }

    private boolean isStopped() {
        return Stream.of(new File("/proc/" + pid() + "/task").listFiles()).allMatch(thread -> {
            try {
                return Files.readString(thread.toPath().resolve("status")).contains("(stopped)");
            } catch (IOException endedMeanwhile) {
                return true;
            }
        });
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        await(process.destroyForcibly().onExit());
    }
}
