package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * A slice of a region. Its users are counted twice: in the region, and in its family, which is the slice that was cut
 * straight from the region or lent by a pool, with all that were cut from that one.
 */
@SuppressWarnings("ReachabilityFenceUsage") // nothing before a fence here can throw and then use the memory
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

    /** Before a poller touches up to {@code size} bytes of a pinned slice: throws if they are no longer there. */
    public final void checkCopy(long offset, int size, boolean writes) {
        Loans loans = memory().loans();
        if (loans == null) {
            return;
        }
        if (loans.isRecalled()) {
            throw Loans.recalled();
        }
        if (memory().isMappedFile()
                && Natives.memoryFaults(address() + offset, Math.min(size, length - offset), writes)) {
            throw new StorageException(
                    "The mapped file behind this region is truncated, or its disk is full or has failed. Mend that,"
                            + " and map it again.",
                    RdmaException.Outcome.NOT_PERFORMED);
        }
    }

    /** The borrower will not touch a wrapped buffer again. */
    public final void endLoan(Object borrower) {
        Loans loans = memory().loans();
        if (loans != null) {
            loans.remove(borrower);
        }
    }

    /** Throws if an atomic here could crash the JVM. */
    public final void checkTakesAtomics() {
        if (memory().isMappedFile()) {
            throw new UnsupportedException(
                    "An atomic on a mapped file would crash the JVM if the file were truncated or its disk"
                            + " full. Leave out Access.ATOMIC and the atomics, or open the file with Rdma.file.");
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
        checkTakesAtomics();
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
        Reference.reachabilityFence(this);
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
        ByteBuffer buffer = memory().buffer(start + offset);
        Reference.reachabilityFence(this); // A region that is forgotten lets go of its buffers.
        return buffer;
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
