package io.reactorrdma.internal.memory;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.jni.DeviceEvents;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.loop.BlockingExecutor;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.memory.durable.FileBackend;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import io.reactorrdma.internal.memory.durable.PersistQueue;
import io.reactorrdma.internal.memory.durable.PersistenceBackend;
import io.reactorrdma.internal.memory.durable.PmemBackend;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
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
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.util.Logger;
import reactor.util.Loggers;

/** The regions and devices of one {@code Rdma}. Any thread. */
public final class MemoryManager {
    private static final Logger LOG = Loggers.getLogger(MemoryManager.class);

    private final MemoryBudget budget;
    private final Executor worker;

    /** Apart from the worker, which a stuck disk would otherwise take from connections. */
    private final Executor syncers;

    private final PersistQueue persistQueue = new PersistQueue();
    private final AtomicLong syncs = new AtomicLong();
    private final LogThrottle leaks = new LogThrottle();
    private final Map<RegionResources, WeakReference<RegionState>> regions = new ConcurrentHashMap<>();
    private final Set<DefaultSlicePool> pools =
            Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));
    private final List<ProtectionDomain> domains = new CopyOnWriteArrayList<>();
    private final Disposable.Composite eventLogs = Disposables.composite();
    private final AtomicLong allocatedBytes = new AtomicLong();
    private final Consumer<ProtectionDomain> onDeviceGone;
    private volatile boolean closed;

    /** Whoever hears that a device is gone is to close its domain. */
    public MemoryManager(long budgetBytes, Executor worker, Executor syncers, Consumer<ProtectionDomain> onDeviceGone) {
        this.onDeviceGone = onDeviceGone;
        budget = new MemoryBudget(budgetBytes);
        this.worker = worker;
        this.syncers = syncers;
    }

    public MemoryBudget budget() {
        return budget;
    }

    public Executor worker() {
        return worker;
    }

    public Region allocate(long length, Region.Atomics atomics) {
        return allocateWhole(length, atomics);
    }

    private DefaultRegion allocateWhole(long length, Region.Atomics atomics) {
        return adopt(commit(length, 1), atomics, null);
    }

    private static NativeMemory commit(long length, int copies) {
        if (length < 0) {
            throw new InvalidArgumentException("A region cannot have " + length + " bytes. Give 0 or more.");
        }
        FreeMemory.check(Math.min(length, Long.MAX_VALUE / copies) * copies);
        return NativeMemory.allocate(length, true);
    }

    public Region file(Path path, long length) {
        checkLocal(path);
        NativeMemory memory = commit(length, 2); // the backend keeps a copy to compare with
        Mapping settled = null;
        FileBackend backend;
        try {
            settled = Mapping.reserve(length);
            backend = FileBackend.open(path, length, memory.mapping(), settled, settled::unmap);
        } catch (RuntimeException | Error e) {
            if (settled != null) {
                settled.unmap();
            }
            memory.release();
            throw e;
        }
        return adopt(memory, GroupCommitter.Kind.FILE, path, backend);
    }

    public Region mapReadOnly(Path path) {
        checkLocal(path);
        return adopt(NativeMemory.of(ReadOnlyFile.open(path, syncers)), Region.Atomics.CPU, null);
    }

    public Region pmem(Path path, Region.DirectWrites writes) {
        checkLocal(path);
        PmemBackend backend = PmemBackend.open(path);
        GroupCommitter.Kind kind =
                writes == Region.DirectWrites.PERSIST ? GroupCommitter.Kind.DIRECT_PMEM : GroupCommitter.Kind.PMEM;
        return adopt(NativeMemory.mapped(backend.address(), backend.length()), kind, path, backend);
    }

    public Region gpu(GpuRange range, long length) {
        if (length <= 0 || range.address() <= 0 || range.number() < 0) {
            throw new InvalidArgumentException("A GPU's memory needs an address, a length and the GPU's number.");
        }
        return adopt(NativeMemory.onGpu(range, length), Region.Atomics.CPU, null);
    }

    private static void checkLocal(Path path) {
        if (!path.getFileSystem().equals(FileSystems.getDefault())) {
            throw new InvalidArgumentException(
                    GroupCommitter.nameOf(path) + " is not on the system's own file system. Give a path from Path.of.");
        }
    }

    private Region adopt(NativeMemory memory, GroupCommitter.Kind kind, Path path, PersistenceBackend backend) {
        return adopt(
                memory,
                Region.Atomics.CPU,
                new GroupCommitter(kind, path, memory.length(), backend, syncers, syncs::incrementAndGet));
    }

    /** Returns a slice as ours, if the operations of this {@code Rdma} can use it. */
    public RegionSlice sliceOf(Slice slice) {
        RegionSlice ours = sliceForDevice(slice);
        ours.checkReachable();
        return ours;
    }

    /** Like {@link #sliceOf}, for an operation in which no CPU touches the memory. */
    public RegionSlice sliceForDevice(Slice slice) {
        if (!(slice instanceof RegionSlice ours)) {
            throw new InvalidArgumentException(
                    "An operation needs a slice of a region. Copy this one, which may be a decoder's, into a region.");
        }
        if (!ours.regionState.isOwnedBy(this)) {
            throw new InvalidArgumentException(
                    "This slice belongs to another Rdma. Allocate it from the one that made the connection.");
        }
        return ours;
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
                ? adopt(NativeMemory.wrap(buffer), Region.Atomics.CPU, null)
                : allocate(0, Region.Atomics.CPU);
    }

    private DefaultRegion adopt(NativeMemory memory, Region.Atomics atomics, @Nullable GroupCommitter committer) {
        allocatedBytes.addAndGet(memory.isOwned() ? memory.length() : 0);
        RegionResources resources = new RegionResources(memory, committer);
        DefaultRegion region = new DefaultRegion(
                new RegionState(this, resources, atomics, persistQueue, wasClosed -> end(resources, wasClosed)));
        regions.put(resources, new WeakReference<>(region.regionState));
        if (closed) {
            region.close();
            throw MemoryErrors.disposed();
        }
        return region;
    }

    public SlicePool pool(long capacity) {
        DefaultSlicePool pool = new DefaultSlicePool(
                capacity, length -> allocateWhole(length, Region.Atomics.CPU), worker, pools::remove);
        pools.add(pool);
        if (closed) {
            pool.close();
            throw MemoryErrors.disposed();
        }
        return pool;
    }

    /** A region is closed and unused, or else no slice or grant of it is reachable. */
    private void end(RegionResources region, boolean wasClosed) {
        Executor threads = region.committer() == null ? worker : syncers;
        if (wasClosed) {
            BlockingExecutor.runOffPoller(threads, () -> free(region));
            return;
        }
        if (region.committer() != null && !NativeLibrary.isAvailable()) {
            return; // Nothing tells whether a view is still written to, so the file stays open until the Rdma ends.
        }
        region.memory()
                .abandon(unmap -> threads.execute(() -> {
                    if (!region.freed().isDone()) {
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

    private void free(RegionResources region) {
        region.free(() -> {
            allocatedBytes.addAndGet(
                    region.memory().isOwned() ? -region.memory().length() : 0);
            regions.remove(region);
        });
    }

    /** Opens a device, until this closes. */
    public ProtectionDomain open(Transport transport, long table, String device) {
        ProtectionDomain domain = new ProtectionDomain(transport, table, device);
        domains.add(domain);
        if (closed) {
            close(domain);
            throw MemoryErrors.disposed();
        }
        if (transport == Transport.VERBS) {
            eventLogs.add(DeviceEvents.log(device, () -> {
                domain.markGone();
                onDeviceGone.accept(domain);
            }));
        }
        return domain;
    }

    /** Opens a domain for one connection, until {@link #close(ProtectionDomain)}. */
    public ProtectionDomain fork(ProtectionDomain parent) {
        ProtectionDomain domain = parent.fork();
        domains.add(domain);
        return domain;
    }

    /** Blocks. */
    public void close(ProtectionDomain domain) {
        domain.close();
        domains.remove(domain);
    }

    /** Returns a domain on a device that all pollers share, which the first call opens. */
    public synchronized ProtectionDomain shared(Transport transport, long table, String device) {
        for (ProtectionDomain domain : domains) {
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
                .mapToLong(ProtectionDomain::registeredBytes)
                .sum();
    }

    /** Writes every file back as it is now. Blocks. */
    public void writeBack() {
        regions.keySet().stream()
                .map(RegionResources::committer)
                .filter(Objects::nonNull)
                .forEach(GroupCommitter::writeBack);
    }

    /** Closes everything, once the pollers have ended. Blocks, and returns why a file could not be written back. */
    public @Nullable Throwable close() {
        closed = true;
        List<RegionResources> stored = regions.keySet().stream()
                .filter(region -> region.committer() != null)
                .toList();
        new ArrayList<>(pools).forEach(DefaultSlicePool::close);
        regions.forEach((resources, reference) -> {
            RegionState region = reference.get();
            if (region == null) {
                free(resources);
            } else {
                region.usage().close();
            }
        });
        // So that the end of an Rdma means that its files are written.
        Throwable failure = null;
        for (RegionResources region : stored) {
            while (!region.freed().isDone()) {
                region.freed().await(Duration.ofSeconds(1));
            }
            failure = failure == null ? region.freed().failure() : failure;
        }
        eventLogs.dispose();
        domains.forEach(ProtectionDomain::close);

        return failure;
    }
}
