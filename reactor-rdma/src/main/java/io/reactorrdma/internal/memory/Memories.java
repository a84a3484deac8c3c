package io.reactorrdma.internal.memory;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.poller.Worker;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/** The regions and devices of one {@code Rdma}. Any thread. */
public final class Memories {
    private final Worker worker;
    private final Set<Backing> regions = ConcurrentHashMap.newKeySet();
    private final Set<RegionPool> pools = ConcurrentHashMap.newKeySet();
    private final List<Domain> domains = new CopyOnWriteArrayList<>();
    private final AtomicLong allocatedBytes = new AtomicLong();
    private volatile boolean closed;

    public Memories(Worker worker) {
        this.worker = worker;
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
        if (length < 0) {
            throw new InvalidArgumentException("A region cannot have " + length + " bytes. Give 0 or more.");
        }
        FreeMemory.check(length);
        Memory memory = Memory.allocate(length, true);
        allocatedBytes.addAndGet(length);
        return adopt(memory, atomics);
    }

    public Region wrap(ByteBuffer buffer) {
        if (!buffer.isDirect()) {
            throw new InvalidArgumentException(
                    "A heap buffer moves, so it cannot be a region. Use ByteBuffer.allocateDirect or Rdma.allocate.");
        }
        return buffer.hasRemaining() ? adopt(Memory.wrap(buffer), Region.Atomics.CPU) : allocate(0, Region.Atomics.CPU);
    }

    private WholeRegion adopt(Memory memory, Region.Atomics atomics) {
        WholeRegion region = new WholeRegion(new Backing(this, memory, atomics));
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
        worker.runOffPoller(() -> {
            Memory memory = region.memory();
            memory.release();
            allocatedBytes.addAndGet(memory.isOwned() ? -memory.length() : 0);
            regions.remove(region);
            region.freed().open(null);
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

    /** Closes everything, once the pollers have ended. Blocks. */
    public void close() {
        closed = true;
        pools.forEach(RegionPool::close);
        regions.forEach(region -> region.usage().close());
        domains.forEach(Domain::close);
    }
}
