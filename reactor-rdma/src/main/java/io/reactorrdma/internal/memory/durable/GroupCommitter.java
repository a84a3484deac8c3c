package io.reactorrdma.internal.memory.durable;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.loop.FullHeap;
import io.reactorrdma.internal.loop.SafeRunner;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * Makes ranges of one region durable, off the poller. All that arrive during one sync share the next. The first error
 * is final: a kernel may drop the pages that it failed to write, so a later sync that succeeds proves nothing.
 *
 * <p>Any thread.
 */
public final class GroupCommitter {
    private static final Logger LOG = Loggers.getLogger(GroupCommitter.class);

    private static final int ATTEMPTS_ON_A_FULL_HEAP = 30;

    /** What the memory is. */
    public enum Kind {
        FILE,
        PMEM,
        /** Persistent memory, in which the owner has declared that a device's writes persist. */
        DIRECT_PMEM
    }

    private record Range(long from, long to, Consumer<@Nullable StorageException> done) {}

    private final Kind kind;
    private final String name;
    private final long size;
    private final Thread atExit = new Thread(null, this::writeBack, "rdma-write-back", 0, false);
    private final Executor threads;
    private final Runnable onSync;
    private final PersistenceBackend backend;
    private volatile @Nullable String failure;

    /** Held for a round of writing and syncing. */
    private final Object roundLock = new Object();

    /** Guarded by the round lock. */
    private boolean closed;

    // Guarded by this, which is never held for long.
    private final Set<Runnable> watchers = new HashSet<>();
    private List<Range> waiting = new ArrayList<>();
    private boolean running;

    public GroupCommitter(
            Kind kind, Path path, long size, PersistenceBackend backend, Executor threads, Runnable onSync) {
        this.size = size;
        this.kind = kind;
        this.backend = backend;
        this.threads = threads;
        this.onSync = onSync;
        name = nameOf(path);
        if (kind == Kind.FILE) {
            unlessExiting(() -> Runtime.getRuntime().addShutdownHook(atExit));
        }
    }

    private static void unlessExiting(Runnable changeOfHooks) {
        try {
            changeOfHooks.run();
        } catch (IllegalStateException exiting) {
            // A file that is opened now is written back when it is closed.
        }
    }

    public static String nameOf(Path path) {
        return path.toString().replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?");
    }

    /** Returns whether what a device has written is durable as soon as it is visible. */
    public boolean keepsDirectWrites() {
        return kind == Kind.DIRECT_PMEM;
    }

    /**
     * A CPU has written a few bytes for a peer. Where the peer's flush will not ask us, they must last as a device's
     * would; that is a matter of some cache lines, and does not block.
     */
    public void afterEmulatedWrite(long offset, int length) {
        if (keepsDirectWrites()) {
            try {
                backend.write(offset, length);
            } catch (IOException e) {
                fail(e);
            }
        }
    }

    /** Returns what went wrong, for the owner and its peers alike, if anything has. */
    public @Nullable String failure() {
        return failure;
    }

    /** Throws if the backend has failed. */
    public void checkSound() {
        if (failure != null) {
            throw error(RdmaException.Outcome.NOT_PERFORMED);
        }
    }

    private StorageException error(RdmaException.Outcome outcome) {
        return new StorageException(
                name + ": " + failure + " Mend the cause, close the region and open it again.", outcome);
    }

    /** Has {@code watcher} run once, on any thread, if the backend fails or has failed. */
    public void watch(Runnable watcher) {
        synchronized (this) {
            if (failure == null) {
                watchers.add(watcher);
                return;
            }
        }
        watcher.run();
    }

    public synchronized void unwatch(Runnable watcher) {
        watchers.remove(watcher);
    }

    /** The caller must hold the memory now, but need not go on holding it. {@code done} must not block. */
    public void persist(long offset, long length, Consumer<@Nullable StorageException> done) {
        synchronized (this) {
            waiting.add(new Range(offset, offset + length, done));
            if (running) {
                return;
            }
            running = true;
        }
        threads.execute(this::run);
    }

    /** One round for each turn on a thread, so that regions share the threads fairly. */
    private void run() {
        round();
        synchronized (this) {
            running = !waiting.isEmpty();
            if (!running) {
                return;
            }
        }
        threads.execute(this::run);
    }

    private void round() {
        List<Range> ranges;
        StorageException error;
        synchronized (roundLock) {
            synchronized (this) {
                ranges = waiting;
                waiting = new ArrayList<>();
            }
            if (failure == null && !closed && !ranges.isEmpty()) {
                try {
                    writeAndSync(ranges);
                } catch (IOException e) {
                    fail(e);
                }
            }
            error = failure == null ? null : error(RdmaException.Outcome.UNKNOWN);
        }
        ranges.forEach(range -> SafeRunner.run(() -> range.done.accept(error)));
    }

    private void writeAndSync(List<Range> ranges) throws IOException {
        List<Range> sorted =
                ranges.stream().sorted(Comparator.comparingLong(Range::from)).toList();

        for (int next = 0; next < sorted.size(); ) {
            long from = sorted.get(next).from;
            long to = from;
            for (; next < sorted.size() && sorted.get(next).from <= to; next++) {
                to = Math.max(to, sorted.get(next).to);
            }
            write(from, to - from);
        }
        backend.sync();
        onSync.run();
    }

    /** A write takes some heap, for want of which nothing may be lost. It can be repeated. */
    private void write(long offset, long length) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try {
                backend.write(offset, length);
                return;
            } catch (OutOfMemoryError e) {
                FullHeap.awaitRoomAfter(e);
                if (attempt == ATTEMPTS_ON_A_FULL_HEAP) {
                    throw new IOException("the heap stayed full", e);
                }
            }
        }
    }

    private void fail(IOException cause) {
        List<Runnable> all;
        synchronized (this) {
            failure = "The region's file could not be written (" + cause.getMessage()
                    + "), so it takes no more writes or flushes.";
            all = List.copyOf(watchers);
            watchers.clear();
        }
        LOG.error("{}: {}", name, failure);
        all.forEach(SafeRunner::run);
    }

    /** Writes back all that has changed in a file. Blocks. */
    public void writeBack() {
        if (kind == Kind.FILE) {
            synchronized (this) {
                waiting.add(new Range(0, size, error -> {}));
            }
        }
        round();
    }

    /** Writes back, and lets go of the backend. Returns why that failed, if it did. Blocks. */
    public @Nullable StorageException close() {
        writeBack();
        synchronized (roundLock) {
            closed = true;
            try {
                backend.close();
            } catch (IOException e) {
                fail(e);
            }
        }
        unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(atExit));
        return failure == null ? null : error(RdmaException.Outcome.UNKNOWN);
    }
}
