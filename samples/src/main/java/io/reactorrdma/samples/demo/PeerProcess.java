package io.reactorrdma.samples.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.support.Failure;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A running {@link DemoPeer}. */
final class PeerProcess implements AutoCloseable {
    private static final int EXIT_SECONDS = 10;

    private final Process process;
    private final BufferedReader output;

    private PeerProcess(Process process) {
        this.process = process;
        output = process.inputReader(UTF_8);
    }

    static PeerProcess start(Address address, long length) throws IOException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // Our tuning, but no agent or debugger, which would want our port.
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(option -> option.startsWith("-XX:") || option.startsWith("-Dreactorrdma."))
                .forEach(command::add);
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", System.getProperty("java.class.path")));
        command.addAll(List.of("io.reactorrdma.samples.Main", "demo-peer", address.toString(), Long.toString(length)));
        return new PeerProcess(new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start());
    }

    long pid() {
        return process.pid();
    }

    /** Waits until the peer listens, and returns where. */
    String address() throws IOException {
        String address = nextAfter(DemoPeer.LISTENING);
        if (address == null) {
            throw new Failure("The second process ended before it listened.");
        }
        return address;
    }

    /** Ends the peer, and returns its own account of a lost connection if it has one. */
    RuntimeException failureOr(RuntimeException ours) throws IOException {
        process.getOutputStream().close();
        nextAfter(DemoPeer.LISTENING);
        return ours;
    }

    /** Skips lines that the JVM itself prints, and throws at one that tells of a failure. */
    private @Nullable String nextAfter(String prefix) throws IOException {
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(DemoPeer.FAILED)) {
                throw new Failure(line.substring(DemoPeer.FAILED.length()));
            }
            if (line.startsWith(prefix)) {
                return line.substring(prefix.length());
            }
        }
        return null;
    }

    @Override
    public void close() throws IOException {
        try {
            process.getOutputStream().close();
            process.waitFor(EXIT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            process.destroyForcibly();
        }
    }
}
