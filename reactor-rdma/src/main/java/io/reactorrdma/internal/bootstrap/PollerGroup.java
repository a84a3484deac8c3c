package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.TransportLoader;
import io.reactorrdma.internal.loop.BlockingExecutor;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.loop.Watchdog;
import io.reactorrdma.internal.memory.MemoryErrors;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.memory.ProtectionDomain;
import io.reactorrdma.internal.transport.queuepair.DeviceCapabilities;
import io.reactorrdma.internal.transport.queuepair.OutageTracker;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairGroup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.function.ObjIntConsumer;

/** The pollers of one {@code Rdma}, and the order in which it all ends. Any thread. */
public final class PollerGroup {
    private static final int UNPINNED = -1;

    private final List<PollerContext> all = new CopyOnWriteArrayList<>();
    private final List<ObjIntConsumer<PollerContext>> watchers = new ArrayList<>();
    private final IntFunction<PollerContext> starter;
    /** How many its user has asked for; 0 if that was left to us. */
    private final int wanted;

    private final MemoryManager memoryManager;
    private final Watchdog watchdog;
    private final BlockingExecutor worker;
    private final BlockingExecutor syncers;
    private final BlockingExecutor handshakers;
    private final NameResolver names;
    private final AddressResolver resolver;
    private final AtomicInteger nextIndex = new AtomicInteger();
    private final AtomicBoolean stopping = new AtomicBoolean();
    private final OutageTracker outages = new OutageTracker();
    private final VoidPromise ended = new VoidPromise();

    /** Starts a poller for each of {@code cpus}, pinned unless that is negative; or one, if there are none. */
    public PollerGroup(String name, int[] cpus, Duration spin, DeviceCapabilities deviceCapabilities, long budget) {

        worker = new BlockingExecutor(name + "-worker");
        syncers = new BlockingExecutor(name + "-sync");
        handshakers = new BlockingExecutor(name + "-tls");
        memoryManager = new MemoryManager(budget, worker, syncers, this::onDeviceGone);
        watchdog = new Watchdog(name + "-watchdog", worker);
        names = new NameResolver(name + "-resolver");
        resolver = new AddressResolver(names, worker);
        wanted = cpus.length;
        starter = cpu -> new PollerContext(
                Poller.start(name + "-poller-" + all.size(), cpu, spin), memoryManager, deviceCapabilities, outages);
        try {
            for (int cpu : wanted > 0 ? cpus : new int[] {UNPINNED}) {
                add(cpu);
            }
        } catch (RdmaException e) {
            all.forEach(pollerContext -> pollerContext.poller().shutdown(() -> {}));
            throw e;
        }
        watchdog.start();
    }

    private void add(int cpu) {
        PollerContext added = starter.apply(cpu);
        all.add(added);
        watchdog.watch(added.poller());
        watchers.forEach(watcher -> watcher.accept(added, all.size() - 1));
    }

    /**
     * Returns the pollers that its user has asked for, or else {@code count} of them. {@link #next} gives none that
     * this starts.
     */
    public synchronized List<PollerContext> wantedOr(int count) {
        if (isStopping()) {
            throw MemoryErrors.disposed();
        }
        while (wanted == 0 && all.size() < count) {
            add(UNPINNED);
        }
        return List.copyOf(all);
    }

    /** Tells of each poller and its number, also of those that are started later. */
    public synchronized void watch(ObjIntConsumer<PollerContext> watcher) {
        watchers.add(watcher);
        for (int i = 0; i < all.size(); i++) {
            watcher.accept(all.get(i), i);
        }
    }

    public List<PollerContext> all() {
        return Collections.unmodifiableList(all);
    }

    /** Returns the pollers in turn. */
    public PollerContext next() {
        return all.get(Math.floorMod(nextIndex.getAndIncrement(), Math.max(1, wanted)));
    }

    /** Returns the poller of the settings' group, or else the next. */
    public PollerContext next(Settings settings) {
        return settings.group().map(QueuePairGroup::pollerContext).orElseGet(this::next);
    }

    public MemoryManager memoryManager() {
        return memoryManager;
    }

    public AddressResolver resolver() {
        return resolver;
    }

    /** Returns the threads of TLS handshakes, apart from the worker so that a flood of them holds up nothing else. */
    public Executor handshakers() {
        return handshakers;
    }

    public Watchdog watchdog() {
        return watchdog;
    }

    public OutageTracker outages() {
        return outages;
    }

    /**
     * Its queue pairs end, and then all that was open on it is closed. A device of that name is used when there is one.
     */
    private void onDeviceGone(ProtectionDomain domain) {
        PollerContext first = all.get(0);
        first.poller()
                .execute(() -> first.beginOutage(
                        "The device " + domain.device(),
                        "it was removed or reset",
                        () -> memoryManager.shared(
                                domain.transport(), TransportLoader.table(domain.transport()), domain.device()),
                        () -> true));
        List<PollerContext> users = List.copyOf(all);
        AtomicInteger using = new AtomicInteger(users.size());
        for (PollerContext pollerContext : users) {
            pollerContext
                    .poller()
                    .execute(() -> pollerContext.drop(domain, () -> {
                        if (using.decrementAndGet() == 0) {
                            worker.execute(() -> memoryManager.close(domain));
                        }
                    }));
        }
    }

    public boolean isStopping() {
        return stopping.get();
    }

    /** Completes when the pollers have ended and all memory is freed. */
    public VoidPromise ended() {
        return ended;
    }

    /** Ends the pollers, frees the memory that they used, and runs {@code last}. Only the first call counts. */
    public synchronized void shutdown(Runnable last) {
        if (stopping.getAndSet(true)) {
            return;
        }
        AtomicInteger running = new AtomicInteger(all.size());
        for (PollerContext pollerContext : all) {
            pollerContext.poller().shutdown(() -> {
                if (running.decrementAndGet() == 0) {
                    worker.execute(() -> free(last));
                }
            });
        }
    }

    private void free(Runnable last) {
        Throwable failure = null;
        try {
            all.forEach(PollerContext::close);
            failure = memoryManager.close();
            last.run();
        } finally {
            watchdog.stop();
            names.shutdown();
            syncers.shutdown();
            handshakers.shutdown();
            worker.shutdown();
            ended.complete(failure);
        }
    }
}
