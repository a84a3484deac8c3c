package io.reactorrdma.internal.memory;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.BlockingExecutor;
import io.reactorrdma.internal.loop.EventExecutor;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The buffers of one poller on one device. Small ones are what a connection cannot do without; large ones only make it
 * faster, and are done without when memory cannot be locked, and while a device registers more. Poller only.
 */
public final class BufferPool {
    public static final int SMALL = 1 << 9;
    public static final int LARGE = 1 << 16;

    private static final int MAX_SPARE_LARGE = 64;

    /** The memory for small buffers in a domain that has just one connection. */
    public static final int FORK_SLAB = 16 << 10;

    private static final int FORK_LARGE_SLAB = 4 * LARGE;
    private static final int MAX_SLAB = 2 << 20;
    private static final int LOW_ON_SMALL = 48;
    private static final long MAX_LARGE_BYTES = 256 << 20;
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** The memlock limit is the process's, so the large buffers of all pools on devices are counted together. */
    private static final AtomicLong LOCKED_LARGE_BYTES = new AtomicLong();

    private final ProtectionDomain domain;
    private final AtomicLong largeBytes;
    private final long largeBudget;
    private final ArrayDeque<RegisteredBuffer> small = new ArrayDeque<>();
    private final ArrayDeque<RegisteredBuffer> large = new ArrayDeque<>();
    private final Set<Slab> slabs = new HashSet<>();
    private final EventExecutor poller;
    private final Executor worker;
    private final int largeSlab;
    private boolean registering;
    private boolean closed;
    private int largeInUse;
    private int inUse;
    private int unsignalled;
    private long bytes;
    private long reserved;
    private long retryAtNanos = System.nanoTime();

    public BufferPool(ProtectionDomain domain, EventExecutor poller, Executor worker) {
        this.poller = poller;
        this.worker = worker;
        this.domain = domain;
        largeBytes = domain.pinsMemory() ? LOCKED_LARGE_BYTES : new AtomicLong();
        // Most of what may be locked is left to the user's regions.
        largeBudget = Math.min(MAX_LARGE_BYTES, domain.pinsMemory() ? Natives.memlockLimit() / 2 : Long.MAX_VALUE);
        long most = !domain.pinsMemory() ? LARGE : domain.isFork() ? FORK_LARGE_SLAB : MAX_SLAB;
        largeSlab = (int) Math.max(LARGE, Math.min(most, Long.highestOneBit(largeBudget / 16)));
    }

    /** Returns a buffer of {@code wanted} bytes or more if it can, else a smaller one. */
    public RegisteredBuffer acquire(int wanted) {
        RegisteredBuffer buffer = wanted > SMALL ? tryLarge(largeBudget) : null;
        if (buffer != null) {
            return buffer;
        }
        if (small.isEmpty()) {
            add(new Slab(domain, domain.isFork() ? FORK_SLAB : LARGE, SMALL, true));
        } else if (small.size() < LOW_ON_SMALL && domain.pinsMemory() && !domain.isFork() && mayGrow()) {
            growOffPoller(LARGE, SMALL);
        }
        return take(small);
    }

    private RegisteredBuffer take(ArrayDeque<RegisteredBuffer> spare) {
        RegisteredBuffer buffer = spare.pop();
        buffer.slab.inUse++;
        inUse++;
        return buffer;
    }

    /** Returns a large buffer to keep, unless that would leave too few for those who need one briefly. */
    public @Nullable RegisteredBuffer tryKeepLarge() {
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

    private @Nullable RegisteredBuffer tryLarge(long budget) {
        if ((largeInUse + 1L) * LARGE > budget) {
            return null;
        }
        if (large.isEmpty() && largeBytes.get() + largeSlab <= largeBudget && mayGrow()) {
            if (domain.pinsMemory()) {
                growOffPoller(largeSlab, LARGE);
            } else {
                onGrown(trySlab(largeSlab, LARGE));
            }
        }
        if (large.isEmpty()) {
            return null;
        }
        largeInUse++;
        return take(large);
    }

    private boolean mayGrow() {
        return !registering && System.nanoTime() - retryAtNanos >= 0;
    }

    private @Nullable Slab trySlab(int length, int bufferSize) {
        try {
            return new Slab(domain, length, bufferSize, bufferSize == SMALL);
        } catch (RdmaException e) {
            return null;
        }
    }

    private void growOffPoller(int length, int bufferSize) {
        worker.execute(() -> {
            Slab slab = null;
            try {
                slab = trySlab(length, bufferSize);
            } finally {
                handOver(slab);
            }
        });
        registering = true;
    }

    private void handOver(@Nullable Slab slab) {
        if (!poller.execute(() -> onGrown(slab)) && slab != null) {
            slab.free();
        }
    }

    private void onGrown(@Nullable Slab slab) {
        registering = false;
        if (slab == null) {
            retryAtNanos = System.nanoTime() + RETRY_NANOS;
        } else if (closed) {
            worker.execute(slab::free);
        } else {
            add(slab);
        }
    }

    private void add(Slab slab) {
        slabs.add(slab);
        count(slab, 1);
        (isLarge(slab) ? large : small).addAll(RegisteredBuffer.cut(slab));
    }

    private static boolean isLarge(Slab slab) {
        return slab.bufferSize == LARGE;
    }

    private void count(Slab slab, int sign) {
        bytes += sign * slab.memory.length();
        largeBytes.addAndGet(isLarge(slab) ? sign * slab.memory.length() : 0);
    }

    public void release(RegisteredBuffer buffer) {
        inUse--;
        buffer.slab.inUse--;
        if (buffer.capacity() == SMALL) {
            small.push(buffer);
            return;
        }
        largeInUse--;
        large.push(buffer);
        if (large.size() > MAX_SPARE_LARGE && buffer.slab.inUse == 0) {
            free(buffer.slab);
        }
    }

    private void free(Slab slab) {
        large.removeIf(buffer -> buffer.slab == slab);
        slabs.remove(slab);
        count(slab, -1);
        if (domain.pinsMemory()) {
            BlockingExecutor.runOffPoller(worker, slab::free);
        } else {
            slab.free();
        }
    }

    /** A connection has gone quiet. If these buffers are its own, nobody else has a use for the spare ones. */
    public void trim() {
        if (domain.isFork()) {
            freeSpare();
        }
    }

    /** Frees the large buffers that it can. */
    public void freeSpare() {
        slabs.stream().filter(slab -> isLarge(slab) && slab.inUse == 0).toList().forEach(this::free);
    }

    /** Returns how much may be locked for large buffers, by all pools together. */
    public long largeBudget() {
        return largeBudget;
    }

    /** Returns whether few of the large buffers that there may be are out, in all pools. */
    public boolean hasPlenty() {
        return largeBytes.get() < largeBudget / 4;
    }

    /** Counts buffers of its poller and device that are not its own. */
    public void countOthers(long change) {
        bytes += change;
    }

    /** Counts a buffer that is held for longer than the device needs it, unless too many are. */
    public boolean tryLeaveUnsignalled() {
        boolean may = unsignalled < largeBudget / LARGE / 4;
        unsignalled += may ? 1 : 0;
        return may;
    }

    public void onSignalled(int count) {
        unsignalled -= count;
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
        closed = true;
        small.clear();
        large.clear();
        List.copyOf(slabs).forEach(this::free);
        largeBytes.addAndGet(-reserved);
    }
}
