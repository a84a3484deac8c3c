package io.reactorrdma.internal.memory;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Natives;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The buffers of one poller on one device. Small ones are what a connection cannot do without; large ones only make it
 * faster, and are done without when memory cannot be locked. Poller only.
 */
public final class BufferPool {
    public static final int SMALL = 1 << 9;
    public static final int LARGE = 1 << 16;

    private static final int MAX_SPARE_LARGE = 64;

    /** The memory for small buffers in a domain that has just one connection. */
    public static final int FORK_SLAB = 16 << 10;

    private static final long MAX_LARGE_BYTES = 256 << 20;
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** The memlock limit is the process's, so the large buffers of all pools on devices are counted together. */
    private static final AtomicLong LOCKED_LARGE_BYTES = new AtomicLong();

    private final Domain domain;
    private final AtomicLong largeBytes;
    private final long largeBudget;
    private final ArrayDeque<Buffer> small = new ArrayDeque<>();
    private final ArrayDeque<Buffer> large = new ArrayDeque<>();
    private final Set<Memory> memories = new HashSet<>();
    private int largeInUse;
    private int inUse;
    private long bytes;
    private long reserved;
    private long retryAtNanos = System.nanoTime();

    public BufferPool(Domain domain) {
        this.domain = domain;
        largeBytes = domain.pinsMemory() ? LOCKED_LARGE_BYTES : new AtomicLong();
        // Most of what may be locked is left to the user's regions.
        largeBudget = Math.min(MAX_LARGE_BYTES, domain.pinsMemory() ? Natives.memlockLimit() / 2 : Long.MAX_VALUE);
    }

    /** Returns a buffer of {@code wanted} bytes or more if it can, else a smaller one. */
    public Buffer acquire(int wanted) {
        Buffer buffer = wanted > SMALL ? tryLarge(largeBudget) : null;
        if (buffer != null) {
            return buffer;
        }
        if (small.isEmpty()) {
            addBuffers(small, SMALL);
        }
        inUse++;
        return small.pop();
    }

    /** Returns a large buffer to keep, unless that would leave too few for those who need one briefly. */
    public @Nullable Buffer tryKeepLarge() {
        return tryLarge(Math.min(largeBudget / 2, keepable() - reserved));
    }

    /**
     * Counts other memory that only makes a connection faster against the same budget, if a part of that stays free.
     */
    public boolean tryReserve(int bytes) {
        boolean fits =
                largeBytes.get() + bytes <= largeBudget && (long) largeInUse * LARGE + reserved + bytes <= keepable();
        reserved += fits ? bytes : 0;
        largeBytes.addAndGet(fits ? bytes : 0);
        return fits;
    }

    private long keepable() {
        return largeBudget - largeBudget / 4;
    }

    public void unreserve(int bytes) {
        reserved -= bytes;
        largeBytes.addAndGet(-bytes);
    }

    private @Nullable Buffer tryLarge(long budget) {
        if ((largeInUse + 1L) * LARGE > budget || (large.isEmpty() && !tryAddLarge())) {
            return null;
        }
        largeInUse++;
        inUse++;
        return large.pop();
    }

    private boolean tryAddLarge() {
        if (largeBytes.get() + LARGE > largeBudget || System.nanoTime() - retryAtNanos < 0) {
            return false;
        }
        try {
            addBuffers(large, LARGE);
            largeBytes.addAndGet(LARGE);
            return true;
        } catch (LimitException e) {
            retryAtNanos = System.nanoTime() + RETRY_NANOS;
            return false;
        }
    }

    private void addBuffers(ArrayDeque<Buffer> free, int size) {
        int length = size == SMALL && domain.isFork() ? FORK_SLAB : LARGE;
        Memory memory = Memory.allocate(length, false);
        long registration;
        try {
            registration = memory.register(domain);
        } catch (RdmaException e) {
            memory.release();
            throw e;
        }
        memories.add(memory);
        bytes += length;
        for (int offset = 0; offset < length; offset += size) {
            free.add(new Buffer(memory, offset, size, registration));
        }
    }

    public void release(Buffer buffer) {
        inUse--;
        if (buffer.capacity() == SMALL) {
            small.push(buffer);
            return;
        }
        largeInUse--;
        if (large.size() < MAX_SPARE_LARGE) {
            large.push(buffer);
        } else {
            free(buffer);
        }
    }

    private void free(Buffer spare) {
        memories.remove(spare.memory);
        spare.memory.release();
        bytes -= LARGE;
        largeBytes.addAndGet(-LARGE);
    }

    /** A connection has gone quiet. If these buffers are its own, nobody else has a use for the spare ones. */
    public void trim() {
        while (domain.isFork() && !large.isEmpty()) {
            free(large.pop());
        }
    }

    /** Returns how many buffers are out. Meters call it from other threads. */
    public int inUse() {
        return inUse;
    }

    /** Returns the memory of all buffers, out or spare. Meters call it from other threads. */
    public long bytes() {
        return bytes;
    }

    /** Frees all buffers, once no device uses them. */
    public void close() {
        memories.forEach(Memory::release);
        memories.clear();
        largeBytes.addAndGet(-(long) LARGE * (largeInUse + large.size()) - reserved);
        small.clear();
        large.clear();
    }
}
