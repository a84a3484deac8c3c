package io.reactorrdma.it.support;

import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import io.reactorrdma.internal.memory.durable.PersistenceBackend;
import io.reactorrdma.it.multiprocess.ServerProcess;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import reactor.core.scheduler.Schedulers;

/** Stands between a region and its real file or device: it records each step, and can hold up or fail a sync. */
public final class RecordingBackend implements PersistenceBackend {
    /** Each as it ends: "write OFFSET LENGTH" or "sync", with " on the poller" if it was. */
    public final List<String> steps = new CopyOnWriteArrayList<>();

    private PersistenceBackend real;
    private volatile CompletableFuture<Integer> gate = CompletableFuture.completedFuture(0);
    private volatile boolean holding;

    public static RecordingBackend on(Region region) {
        RecordingBackend probe = new RecordingBackend();
        UnaryOperator<PersistenceBackend> wrapper = backend -> {
            probe.real = backend;
            return probe;
        };
        ServerProcess.run(() -> {
            GroupCommitter committer = ((RegionSlice) region).committer();
            Internals.replace(committer, "backend", wrapper);
            return null;
        });
        return probe;
    }

    /** Holds up syncs until {@link #release}. */
    public void hold() {
        gate = new CompletableFuture<>();
    }

    public void awaitSync() {
        Checks.eventually("a sync has begun", () -> holding);
    }

    /** Lets them go on, or fail with a negative errno. */
    public void release(int error) {
        gate.complete(error);
    }

    private void record(String step) {
        steps.add(step + (Schedulers.isInNonBlockingThread() ? " on the poller" : ""));
    }

    @Override
    public void write(long offset, long length) throws IOException {
        real.write(offset, length);
        record("write " + offset + " " + length);
    }

    @Override
    public void sync() throws IOException {
        holding = !gate.isDone();
        int error = Checks.await(gate);
        holding = false;
        if (error == 0) {
            real.sync();
        }
        record("sync");
        if (error != 0) {
            throw new IOException("Input/output error");
        }
    }

    @Override
    public void close() throws IOException {
        real.close();
    }
}
