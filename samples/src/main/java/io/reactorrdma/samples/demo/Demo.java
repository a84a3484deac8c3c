package io.reactorrdma.samples.demo;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.InputFiles;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Patient;
import io.reactorrdma.samples.support.Payloads;
import io.reactorrdma.samples.support.PingPong;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.UUID;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The side of the demo that has the file. */
@Command(
        name = "demo",
        description = "Starts a second process, writes a file into memory that it exposes, and reads it back.")
public final class Demo implements Callable<Integer> {
    private static final int READ_BACK_BYTES = 1 << 20;
    private static final int PING_BYTES = 64;
    private static final Duration PING_TIME = Duration.ofMillis(150);
    private static final int PING_WARM_UPS = 8;

    @Option(
            names = "--address",
            paramLabel = "ADDRESS",
            description = "Where the second process listens, such as rdma://127.0.0.1:0. Default: a new shm name.")
    String address = "shm://demo-" + UUID.randomUUID();

    @Parameters(arity = "0..1", paramLabel = "FILE", description = "What to send. Default: the JDK's class library.")
    Path file = InputFiles.byDefault();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Address wanted = Address.parse(address);
        Rdma rdma = Rdma.shared();
        try (Region data = FileBytes.load(rdma, file);
                PeerProcess peer = PeerProcess.start(wanted, data.length())) {
            Connection connection = Patient.client(rdma).connectNow(peer.address());
            show("file", file + ", " + data.length() + " bytes");
            show(
                    "transport",
                    connection.transport() + ", to process " + peer.pid() + " at " + connection.remoteAddress());
            try {
                exchange(rdma, connection, data);
                connection.close().block();
            } catch (ConnectionClosedException e) {
                throw peer.failureOr(e);
            }
            return 0;
        } finally {
            rdma.dispose();
        }
    }

    private static void exchange(Rdma rdma, Connection connection, Region data) {
        RemoteRegion remote =
                requireNonNull(connection.remoteRegion(DemoPeer.FILE).block());
        RemoteRegion tickets =
                requireNonNull(connection.remoteRegion(DemoPeer.TICKETS).block());

        long start = System.nanoTime();
        remote.writeWithImmediate(0, data, DemoPeer.WRITTEN)
                .then(remote.flush(Flush.VISIBLE))
                .block();
        long writeNanos = System.nanoTime() - start;

        String digest = requireNonNull(connection.receive().blockFirst()).asString();
        show("sha256", digest + " (computed by the other process)");
        Failure.require(digest.equals(FileBytes.sha256(data)), "The other process got different bytes.");
        show("ticket", tickets.fetchAndAdd(0, 1).block() + " (by fetch-and-add)");

        long readNanos = readBack(rdma, remote, data);
        show("read back", "identical");

        Latencies latencies = new Latencies();
        try (Payloads pings = new Payloads(rdma, PING_BYTES)) {
            // The first rounds, and the pauses, are for the compiler, which may have no CPU of its own.
            PingPong.run(connection, pings, new Latencies(), PING_TIME)
                    .delayElement(PING_TIME)
                    .repeat(PING_WARM_UPS - 1)
                    .blockLast();
            PingPong.run(connection, pings, latencies, PING_TIME).block();
        }
        show("round trip", String.format(Locale.ROOT, "%.2f us (median, 64-byte messages)", latencies.microsAt(50)));
        show(
                "bandwidth",
                String.format(
                        Locale.ROOT,
                        "%.3f GB/s written, %.3f GB/s read (one pass, cold)",
                        (double) data.length() / writeNanos,
                        (double) data.length() / Math.max(1, readNanos)));
    }

    /** Returns the nanoseconds spent reading. */
    private static long readBack(Rdma rdma, RemoteRegion remote, Region data) {
        long nanos = 0;
        try (Region scratch = rdma.allocate(READ_BACK_BYTES)) {
            for (long offset = 0; offset < data.length(); offset += READ_BACK_BYTES) {
                Slice part = scratch.slice(0, Math.min(READ_BACK_BYTES, data.length() - offset));
                long start = System.nanoTime();
                remote.read(offset, part).block();
                nanos += System.nanoTime() - start;
                Failure.require(
                        part.asByteBuffer()
                                .equals(data.slice(offset, part.length()).asByteBuffer()),
                        "What was read back differs from the file, after byte " + offset + ".");
            }
        }
        return nanos;
    }

    private static void show(String label, String value) {
        System.out.printf("%-11s %s%n", label, value);
    }
}
