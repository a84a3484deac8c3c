package io.reactorrdma.simulation;

import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.VirtualEventLoop;
import io.reactorrdma.internal.loop.Watchdog;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.reactive.ConnectionFactory;
import io.reactorrdma.internal.reactive.DefaultConnection;
import io.reactorrdma.internal.reactive.Recorder;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.memory.Region;
import java.util.ArrayDeque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** One end of a simulated connection, with the loop and the memory that an {@code Rdma} would give it. */
final class Host {
    final VirtualEventLoop loop;
    final MemoryManager memory;
    final MemoryTransport transport;

    /** What would run on a worker thread. */
    final ArrayDeque<Runnable> jobs = new ArrayDeque<>();

    DefaultConnection connection;

    /** As after SIGSTOP: its device goes on, and nothing else does. */
    boolean paused;

    /** While set, nothing that it posts arrives. */
    boolean delayed;

    Host(String peerName, Profile profile, MemoryManager shared, LongSupplier clock, Consumer<String> onMisuse) {
        loop = new VirtualEventLoop(clock, () -> context().onHeapExhausted());
        memory = shared != null ? shared : new MemoryManager(64 << 20, jobs::add, jobs::add, domain -> {});
        transport = new MemoryTransport(loop, peerName, profile, onMisuse);
    }

    ChannelContext context() {
        return transport.context;
    }

    Region allocate(long length) {
        return memory.allocate(length, Region.Atomics.CPU);
    }

    ConnectionFactory factory(Settings settings) {
        return new ConnectionFactory(
                transport.channel,
                settings,
                memory,
                new Watchdog("never started", Runnable::run),
                jobs::add,
                new Recorder() {});
    }

    /** Adds what could happen next. */
    void addMoves(List<Runnable> moves, SplittableRandom random) {
        if (!paused && (loop.hasWork() || transport.hasArrivals())) {
            moves.add(() -> loop.iterate(() -> transport.poll(1 + random.nextInt(4))));
        }
        if (!paused && !jobs.isEmpty()) {
            moves.add(() -> jobs.remove().run());
        }
        if (!delayed && !transport.wire.isEmpty()) {
            moves.add(() -> transport.wire.deliverOne(random));
        }
    }

    int millisToNextTimer() {
        return paused ? Integer.MAX_VALUE : loop.millisToNextTimer();
    }
}
