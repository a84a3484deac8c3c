package io.reactorrdma.bench.worker;

import io.reactorrdma.Rdma;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Latencies;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/** The loops of a peer whose user polls it on one thread. */
final class Spinning implements Driver {
    private static final int SENDS_PER_CLOCK = 256;
    private static final long LINGER_NANOS = 50_000_000;
    private static final int LINGER_POLLS = 10_000;
    private static final long PATIENCE_NANOS = 60_000_000_000L;

    private final BiFunction<Work, Boolean, Wire> wires;

    /** One end of a peer's connection. */
    interface Wire extends AutoCloseable {
        /** On the server. */
        String address();

        /** On the server, the address is empty. */
        void connect(String address, Checker checker);

        boolean trySend(long sequence);

        boolean trySendLast(ByteBuffer message);

        /** Does what work there is, and gives what has come to the checker. */
        void poll();

        /** Returns whether something that was sent still needs this end to poll. */
        default boolean isSending() {
            return false;
        }

        @Override
        void close();
    }

    /** Takes what makes a wire, and whether that is the server's. */
    Spinning(int cpu, BiFunction<Work, Boolean, Wire> wires) {
        this.wires = wires;
        Rdma.shared(); // its threads would inherit the pinning
        Worker.pin(cpu);
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        try (Checker checker = new Checker(work);
                Wire wire = wires.apply(work, true)) {
            listening.accept(wire.address());
            wire.connect("", checker);
            long echoed = work.kind() == Work.Kind.ROUND_TRIP ? echo(wire, checker) : 0;
            awaitEnd(wire, checker);
            finish(wire, checker, echoed);
            linger(wire);
        }
    }

    /** Counts polls too, because a process that was off its CPU for the whole time has sent nothing. */
    private static void linger(Wire wire) {
        long since = System.nanoTime();
        while (wire.isSending()) {
            wire.poll();
            Failure.require(System.nanoTime() - since < PATIENCE_NANOS, "The other end takes no more.");
        }
        for (int polls = 0; polls < LINGER_POLLS || System.nanoTime() - since < LINGER_NANOS; polls++) {
            wire.poll();
        }
    }

    private static long echo(Wire wire, Checker checker) {
        long echoed = 0;
        while (!checker.hasEnded()) {
            wire.poll();
            if (echoed < checker.received() && wire.trySend(echoed)) {
                echoed++;
            }
        }
        return echoed;
    }

    private static void awaitEnd(Wire wire, Checker checker) {
        while (!checker.hasEnded()) {
            wire.poll();
        }
    }

    private static void finish(Wire wire, Checker checker, long sent) {
        ByteBuffer last = checker.last(sent);
        long since = System.nanoTime();
        while (!wire.trySendLast(last)) {
            wire.poll();
            Failure.require(System.nanoTime() - since < PATIENCE_NANOS, "The other end takes no more.");
        }
    }

    @Override
    public Sample run(Work work, String address, Duration duration) {
        try (Checker checker = new Checker(work);
                Wire wire = wires.apply(work, false)) {
            wire.connect(address, checker);
            Latencies latencies = new Latencies();
            long start = System.nanoTime();
            long end = start + duration.toNanos();
            long sent = work.kind() == Work.Kind.ROUND_TRIP
                    ? pingPong(wire, checker, latencies, end)
                    : stream(wire, work.size() > 4096 ? 1 : SENDS_PER_CLOCK, end);
            finish(wire, checker, sent);
            awaitEnd(wire, checker);
            return Sample.of(latencies, sent, start);
        }
    }

    private static long pingPong(Wire wire, Checker checker, Latencies latencies, long endNanos) {
        long sent = 0;
        for (long before = System.nanoTime(); sent == 0 || before - endNanos < 0; ) {
            send(wire, sent++);
            while (checker.received() < sent) {
                wire.poll();
            }
            long now = System.nanoTime();
            latencies.record(now - before);
            before = now;
        }
        return sent;
    }

    private static long stream(Wire wire, int batch, long endNanos) {
        long sent = 0;
        while (sent == 0 || System.nanoTime() - endNanos < 0) {
            for (int i = 0; i < batch; i++) {
                send(wire, sent++);
            }
            wire.poll();
        }
        return sent;
    }

    private static void send(Wire wire, long sequence) {
        while (!wire.trySend(sequence)) {
            wire.poll();
        }
    }
}
