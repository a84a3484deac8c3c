package io.reactorrdma.internal.memory;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.poller.Worker;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import java.nio.ByteBuffer;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The regions and devices of one {@code Rdma}. Any thread. */
public final class Memories {
    private final Worker worker;

    /** Apart from the worker, which a stuck disk would otherwise take from connections. */
    private final Worker syncers;

    private final Persisting persisting = new Persisting();
    private final AtomicLong syncs = new AtomicLong();
    private final Set<Backing> regions = ConcurrentHashMap.newKeySet();
    private final Set<RegionPool> pools = ConcurrentHashMap.newKeySet();
    private final List<Domain> domains = new CopyOnWriteArrayList<>();
    private final AtomicLong allocatedBytes = new AtomicLong();
    private volatile boolean closed;

    public Memories(String name) {
        worker = new Worker(name + "-worker");
        syncers = new Worker(name + "-sync");
    }

    public static InvalidStateException disposed() {
        return new InvalidStateException("This Rdma is disposed. Build a new one.");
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
        WholeRegion region = new WholeRegion(new Backing(this, memory, atomics, store));
        regions.add(region.backing);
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

    void free(Backing region) {
        Store store = region.store();
        (store == null ? worker : syncers).runOffPoller(() -> {
            Memory memory = region.memory();
            StorageException error = store == null ? null : store.close();
            memory.release();
            allocatedBytes.addAndGet(memory.isOwned() ? -memory.length() : 0);
            regions.remove(region);
            region.freed().open(error);
        });
    }

    /** Opens a device, until this closes. */
    public Domain open(Transport transport, long table, String device) {
        Domain domain = new Domain(transport, table, device);
        domains.add(domain);
        return domain;
    }

    /** Returns a domain on a device that all pollers share, which the first call opens. */
    public synchronized Domain shared(Transport transport, long table, String device) {
        for (Domain domain : domains) {
            if (domain.transport() == transport && domain.device().equals(device)) {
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
        regions.stream().map(Backing::store).filter(Objects::nonNull).forEach(Store::writeBack);
    }

    /** Closes everything, once the pollers have ended. Blocks, and returns why a file could not be written back. */
    public @Nullable Throwable close() {
        closed = true;
        List<Backing> stored =
                regions.stream().filter(region -> region.store() != null).toList();
        pools.forEach(RegionPool::close);
        regions.forEach(region -> region.usage().close());
        // So that the end of an Rdma means that its files are written.
        Throwable failure = null;
        for (Backing region : stored) {
            while (!region.freed().isOpen()) {
                region.freed().await(Duration.ofSeconds(1));
            }
            failure = failure == null ? region.freed().failure() : failure;
        }
        domains.forEach(Domain::close);
        syncers.shutdown();
        return failure;
    }
}
