package io.reactorrdma.internal.memory;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.jni.DeviceEvents;
import io.reactorrdma.internal.poller.LogThrottle;
import io.reactorrdma.internal.poller.Worker;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.util.Logger;
import reactor.util.Loggers;

/** The regions and devices of one {@code Rdma}. Any thread. */
public final class Memories {
    private static final Logger LOG = Loggers.getLogger(Memories.class);

    private final MemoryBudget budget;
    private final Worker worker;

    /** Apart from the worker, which a stuck disk would otherwise take from connections. */
    private final Worker syncers;

    private final Persisting persisting = new Persisting();
    private final AtomicLong syncs = new AtomicLong();
    private final LogThrottle leaks = new LogThrottle();
    private final Map<Resources, WeakReference<Backing>> regions = new ConcurrentHashMap<>();
    private final Set<RegionPool> pools = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));
    private final List<Domain> domains = new CopyOnWriteArrayList<>();
    private final Disposable.Composite eventLogs = Disposables.composite();
    private final AtomicLong allocatedBytes = new AtomicLong();
    private final Consumer<Domain> onDeviceGone;
    private volatile boolean closed;

    /** Whoever hears that a device is gone is to close its domain. */
    public Memories(String name, long budgetBytes, Consumer<Domain> onDeviceGone) {
        this.onDeviceGone = onDeviceGone;
        budget = new MemoryBudget(budgetBytes);
        worker = new Worker(name + "-worker");
        syncers = new Worker(name + "-sync");
    }

    public static InvalidStateException disposed() {
        return new InvalidStateException("This Rdma is disposed. Build a new one.");
    }

    public MemoryBudget budget() {
        return budget;
    }

    public Worker worker() {
        return worker;
    }

    public Region allocate(long length, Region.Atomics atomics) {
        return allocateWhole(length, atomics);
    }

    WholeRegion allocateWhole(long length, Region.Atomics atomics) {
        return adopt(commit(length, 1), atomics, null);
    }

    private static Memory commit(long length, int copies) {
        if (length < 0) {
            throw new InvalidArgumentException("A region cannot have " + length + " bytes. Give 0 or more.");
        }
        FreeMemory.check(Math.min(length, Long.MAX_VALUE / copies) * copies);
        return Memory.allocate(length, true);
    }

    public Region file(Path path, long length) {
        checkLocal(path);
        Memory memory = commit(length, 2); // the medium keeps a copy to compare with
        try {
            return adopt(memory, Store.Kind.FILE, path, FileMedium.open(path, memory));
        } catch (StorageException e) {
            memory.release();
            throw e;
        }
    }

    public Region pmem(Path path, Region.DirectWrites writes) {
        checkLocal(path);
        PmemMedium medium = PmemMedium.open(path);
        Store.Kind kind = writes == Region.DirectWrites.PERSIST ? Store.Kind.DIRECT_PMEM : Store.Kind.PMEM;
        return adopt(Memory.mapped(medium.address(), medium.length()), kind, path, medium);
    }

    public Region gpu(GpuRange range, long length) {
        if (length <= 0 || range.address() <= 0 || range.number() < 0) {
            throw new InvalidArgumentException("A GPU's memory needs an address, a length and the GPU's number.");
        }
        return adopt(Memory.onGpu(range, length), Region.Atomics.CPU, null);
    }

    private static void checkLocal(Path path) {
        if (!path.getFileSystem().equals(FileSystems.getDefault())) {
            throw new InvalidArgumentException(
                    Store.nameOf(path) + " is not on the system's own file system. Give a path from Path.of.");
        }
    }

    private Region adopt(Memory memory, Store.Kind kind, Path path, Medium medium) {
        return adopt(
                memory,
                Region.Atomics.CPU,
                new Store(kind, path, memory.length(), medium, syncers, syncs::incrementAndGet));
    }

    Persisting persisting() {
        return persisting;
    }

    public long syncCount() {
        return syncs.get();
    }

    public Region wrap(ByteBuffer buffer) {
        if (!buffer.isDirect()) {
            throw new InvalidArgumentException(
                    "A heap buffer moves, so it cannot be a region. Use ByteBuffer.allocateDirect or Rdma.allocate.");
        }
        return buffer.hasRemaining()
                ? adopt(Memory.wrap(buffer), Region.Atomics.CPU, null)
                : allocate(0, Region.Atomics.CPU);
    }

    private WholeRegion adopt(Memory memory, Region.Atomics atomics, @Nullable Store store) {
        allocatedBytes.addAndGet(memory.isOwned() ? memory.length() : 0);
        Resources resources = new Resources(memory, store);
        WholeRegion region = new WholeRegion(new Backing(this, resources, atomics));
        regions.put(resources, new WeakReference<>(region.backing));
        if (closed) {
            region.close();
            throw disposed();
        }
        return region;
    }

    public SlicePool pool(long capacity) {
        RegionPool pool = new RegionPool(this, capacity);
        pools.add(pool);
        if (closed) {
            pool.close();
            throw disposed();
        }
        return pool;
    }

    void forget(RegionPool pool) {
        pools.remove(pool);
    }

    /** A region is closed and unused, or else no slice or grant of it is reachable. */
    void end(Resources region, boolean wasClosed) {
        Worker threads = region.store() == null ? worker : syncers;
        if (wasClosed) {
            threads.runOffPoller(() -> free(region));
            return;
        }
        region.memory()
                .abandon(unmap -> threads.execute(() -> {
                    if (!region.freed().isOpen()) {
                        leaks.log(
                                LOG::warn,
                                "A region or pool of " + region.memory().length()
                                        + " bytes was never closed, and is freed only now that it"
                                        + " has been collected. Call close() when you are done with one.");
                    }
                    free(region);
                    unmap.run();
                }));
    }

    private void free(Resources region) {
        region.free(() -> {
            allocatedBytes.addAndGet(
                    region.memory().isOwned() ? -region.memory().length() : 0);
            regions.remove(region);
        });
    }

    /** Opens a device, until this closes. */
    public Domain open(Transport transport, long table, String device) {
        Domain domain = new Domain(transport, table, device);
        domains.add(domain);
        if (closed) {
            close(domain);
            throw disposed();
        }
        if (transport == Transport.VERBS) {
            eventLogs.add(DeviceEvents.log(device, () -> {
                domain.markGone();
                onDeviceGone.accept(domain);
            }));
        }
        return domain;
    }

    /** Opens a domain for one connection, until {@link #close(Domain)}. */
    public Domain fork(Domain parent) {
        Domain domain = parent.fork();
        domains.add(domain);
        return domain;
    }

    /** Blocks. */
    public void close(Domain domain) {
        domain.close();
        domains.remove(domain);
    }

    /** Returns a domain on a device that all pollers share, which the first call opens. */
    public synchronized Domain shared(Transport transport, long table, String device) {
        for (Domain domain : domains) {
            if (domain.transport() == transport
                    && domain.device().equals(device)
                    && !domain.isFork()
                    && !domain.isGone()) {
                return domain;
            }
        }
        return open(transport, table, device);
    }

    public long allocatedBytes() {
        return allocatedBytes.get();
    }

    public long registeredBytes(Transport transport) {
        return domains.stream()
                .filter(domain -> domain.transport() == transport)
                .mapToLong(Domain::registeredBytes)
                .sum();
    }

    /** Writes every file back as it is now. Blocks. */
    public void writeBack() {
        regions.keySet().stream().map(Resources::store).filter(Objects::nonNull).forEach(Store::writeBack);
    }

    /** Closes everything, once the pollers have ended. Blocks, and returns why a file could not be written back. */
    public @Nullable Throwable close() {
        closed = true;
        List<Resources> stored = regions.keySet().stream()
                .filter(region -> region.store() != null)
                .toList();
        new ArrayList<>(pools).forEach(RegionPool::close);
        regions.forEach((resources, reference) -> {
            Backing region = reference.get();
            if (region == null) {
                free(resources);
            } else {
                region.usage().close();
            }
        });
        // So that the end of an Rdma means that its files are written.
        Throwable failure = null;
        for (Resources region : stored) {
            while (!region.freed().isOpen()) {
                region.freed().await(Duration.ofSeconds(1));
            }
            failure = failure == null ? region.freed().failure() : failure;
        }
        eventLogs.dispose();
        domains.forEach(Domain::close);
        syncers.shutdown();
        return failure;
    }
}
