package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * A slice of a region. Its users are counted twice: in the region, and in its family, which is the slice that was cut
 * straight from the region or lent by a pool, with all that were cut from that one.
 */
public class RegionSlice extends BaseSlice {
    final Backing backing;

    private final Usage family;
    private final boolean pooled;
    private final long start;

    RegionSlice(Backing backing, Usage family, boolean pooled, long start, long length) {
        this.backing = backing;
        this.family = family;
        this.pooled = pooled;
        this.start = start;
        this.length = length;
    }

    /** Returns a slice as ours, if the operations of the {@code Rdma} that owns {@code memories} can use it. */
    public static RegionSlice of(Slice slice, Memories memories) {
        RegionSlice ours = forDevice(slice, memories);
        ours.checkReachable();
        return ours;
    }

    /** Like {@link #of}, for an operation in which no CPU touches the memory. */
    public static RegionSlice forDevice(Slice slice, Memories memories) {
        if (!(slice instanceof RegionSlice ours)) {
            throw new InvalidArgumentException(
                    "An operation needs a slice of a region. Copy this one, which may be a decoder's, into a region.");
        }
        if (ours.backing.owner() != memories) {
            throw new InvalidArgumentException(
                    "This slice belongs to another Rdma. Allocate it from the one that made the connection.");
        }
        return ours;
    }

    static InvalidStateException closed() {
        return new InvalidStateException(
                "This memory is closed, or has gone back to its pool. Keep it open until its last use.");
    }

    public final Memory memory() {
        return backing.memory();
    }

    /** Returns where the slice starts in its {@link #memory()}. */
    public final long start() {
        return start;
    }

    @Override
    public final long address() {
        return memory().address() + start;
    }

    /** Returns what makes the memory durable; null for plain memory. */
    public final @Nullable Store store() {
        return backing.store();
    }

    /** Throws if the memory is read-only, or its file has failed. */
    public final void checkWritable() {
        Store store = store();
        if (store != null) {
            store.checkSound();
        }
        if (!memory().isWritable()) {
            throw new InvalidStateException("This region wraps a read-only buffer. Wrap a writable one.");
        }
    }

    /** Returns whether only a device may perform atomics here. */
    public final boolean hasDeviceAtomics() {
        return backing.atomics() == Region.Atomics.DEVICE;
    }

    /** Returns whether {@code domain} is the one device whose atomics this region takes, making it so if none is. */
    public final boolean claimAtomics(Domain domain) {
        return backing.claimAtomics(domain);
    }

    /** Keeps the memory for an operation, until {@link #unpin()}. */
    public final void pin() {
        if (!backing.usage().acquire(Usage.OPERATION)) {
            throw closed();
        }
        if (hasFamily() && !family.acquire(Usage.OPERATION)) {
            backing.usage().release(Usage.OPERATION);
            throw closed();
        }
    }

    public final void unpin() {
        if (hasFamily()) {
            family.release(Usage.OPERATION);
        }
        backing.usage().release(Usage.OPERATION);
    }

    /** Keeps the memory for a grant, until {@link #removeGrant}. Closing it runs {@code revoker}, on any thread. */
    public final void addGrant(Runnable revoker) {
        if (!backing.usage().addGrant(revoker)) {
            throw closed();
        }
        if (hasFamily() && !family.addGrant(revoker)) {
            backing.usage().removeGrant(revoker, false);
            throw closed();
        }
    }

    public final void removeGrant(Runnable revoker, boolean peerMayStillTouch) {
        if (hasFamily()) {
            family.removeGrant(revoker, peerMayStillTouch);
        }
        backing.usage().removeGrant(revoker, peerMayStillTouch);
    }

    private boolean hasFamily() {
        return family != backing.usage();
    }

    @Override
    public final Slice slice(long offset, long size) {
        checkNotClosed();
        checkRange(offset, size);
        return new RegionSlice(backing, hasFamily() ? family : new Usage(null), pooled, start + offset, size);
    }

    @Override
    public final long fetchAndAdd(long offset, long delta) {
        checkCpuAtomics();
        return super.fetchAndAdd(offset, delta);
    }

    @Override
    public final long compareAndSwap(long offset, long expected, long update) {
        checkCpuAtomics();
        return super.compareAndSwap(offset, expected, update);
    }

    private void checkCpuAtomics() {
        if (hasDeviceAtomics()) {
            throw new UnsupportedException("This region's atomics are its device's, against which a CPU's could lose"
                    + " an update. Allocate it with Atomics.CPU.");
        }
    }

    @Override
    public final ByteBuffer asByteBuffer() {
        checkOpen();
        if (length > Integer.MAX_VALUE) {
            throw new LimitException("A ByteBuffer cannot span " + length + " bytes. Take a slice of under 2 GiB.");
        }
        ByteBuffer view = memory().view(start, (int) length);
        return (memory().isWritable() ? view : view.asReadOnlyBuffer()).order(LITTLE_ENDIAN);
    }

    @Override
    public final Mono<Void> persist() {
        return backing.owner().persisting().of(this);
    }

    @Override
    public Mono<Void> idle() {
        return family.idle();
    }

    @Override
    final void checkOpen() {
        checkNotClosed();
        checkReachable();
    }

    private void checkReachable() {
        if (memory().isOnGpu()) {
            throw new UnsupportedException("This is a GPU's memory, which only an Endpoint's own transfers can use.");
        }
    }

    private void checkNotClosed() {
        if (backing.usage().isClosed() || (pooled && family.isClosed())) {
            throw closed();
        }
    }

    @Override
    final void beginWrite() {
        checkWritable();
        checkOpen();
        // A write that races with a close lands in pages that nobody reads, but a pool would lend them out again.
        if (pooled && !family.acquire(Usage.OPERATION)) {
            throw closed();
        }
    }

    @Override
    final void endWrite() {
        if (pooled) {
            family.release(Usage.OPERATION);
        }
    }

    @Override
    final ByteBuffer buffer(long offset) {
        checkReachable();
        return memory().buffer(start + offset);
    }

    @Override
    final int index(long offset) {
        return Memory.index(start + offset);
    }

    @Override
    public String toString() {
        return "Slice[" + length + " bytes at " + start + "]";
    }
}
