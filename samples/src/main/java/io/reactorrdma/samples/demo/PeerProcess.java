package io.reactorrdma.samples.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Subprocess;
import java.io.BufferedReader;
import java.io.IOException;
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
        return new PeerProcess(Subprocess.start("demo-peer", address.toString(), Long.toString(length)));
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
