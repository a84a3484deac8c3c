package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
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
public class RegionSlice extends AbstractSlice {
    final RegionState regionState;

    private final RefCount family;
    private final boolean pooled;
    private final long start;

    RegionSlice(RegionState regionState, RefCount family, boolean pooled, long start, long length) {
        this.regionState = regionState;
        this.family = family;
        this.pooled = pooled;
        this.start = start;
        this.length = length;
    }

    public final NativeMemory memory() {
        return regionState.memory();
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
    public final @Nullable GroupCommitter committer() {
        return regionState.committer();
    }

    public final boolean isOfReadOnlyFile() {
        return memory().file() != null;
    }

    /** Throws if the memory is read-only, or its file has failed. */
    public final void checkWritable() {
        GroupCommitter committer = committer();
        if (committer != null) {
            committer.checkSound();
        }
        if (!memory().isWritable()) {
            throw new InvalidStateException(
                    isOfReadOnlyFile()
                            ? "This region is of mapReadOnly, which never writes. Ask"
                                    + " only for Access.READ, or open the file with Rdma.file."
                            : "This region wraps a read-only buffer. Wrap a writable one.");
        }
    }

    /** Before a poller touches up to {@code size} bytes of a pinned slice: throws if they are no longer there. */
    public final void checkCopy(long offset, int size, boolean writes) {
        LoanRegistry loans = memory().loans();
        if (loans == null) {
            return;
        }
        if (loans.isRecalled()) {
            throw LoanRegistry.recalled();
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
        LoanRegistry loans = memory().loans();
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
        return regionState.atomics() == Region.Atomics.DEVICE;
    }

    /** Returns whether {@code domain} is the one device whose atomics this region takes, making it so if none is. */
    public final boolean claimAtomics(ProtectionDomain domain) {
        return regionState.claimAtomics(domain);
    }

    /** Keeps the memory for an operation, until {@link #unpin()}. */
    public final void pin() {
        if (!regionState.usage().acquire(RefCount.OPERATION)) {
            throw MemoryErrors.closed();
        }
        if (hasFamily() && !family.acquire(RefCount.OPERATION)) {
            regionState.usage().release(RefCount.OPERATION);
            throw MemoryErrors.closed();
        }
    }

    public final void unpin() {
        if (hasFamily()) {
            family.release(RefCount.OPERATION);
        }
        regionState.usage().release(RefCount.OPERATION);
    }

    /** Keeps the memory for a grant, until {@link #removeGrant}. Closing it runs {@code revoker}, on any thread. */
    public final void addGrant(Runnable revoker) {
        if (!regionState.usage().addGrant(revoker)) {
            throw MemoryErrors.closed();
        }
        if (hasFamily() && !family.addGrant(revoker)) {
            regionState.usage().removeGrant(revoker, false);
            throw MemoryErrors.closed();
        }
    }

    public final void removeGrant(Runnable revoker, boolean peerMayStillTouch) {
        if (hasFamily()) {
            family.removeGrant(revoker, peerMayStillTouch);
        }
        regionState.usage().removeGrant(revoker, peerMayStillTouch);
    }

    private boolean hasFamily() {
        return family != regionState.usage();
    }

    @Override
    public final Slice slice(long offset, long size) {
        checkNotClosed();
        checkRange(offset, size);
        return new RegionSlice(regionState, hasFamily() ? family : new RefCount(null), pooled, start + offset, size);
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
        return regionState.persistQueue().persist(committer(), start, length, this::pin, this::unpin);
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

    final void checkReachable() {
        if (memory().isOnGpu()) {
            throw new UnsupportedException("This is a GPU's memory, which only an Endpoint's own transfers can use.");
        }
    }

    private void checkNotClosed() {
        if (regionState.usage().isClosed() || (pooled && family.isClosed())) {
            throw MemoryErrors.closed();
        }
    }

    @Override
    final void beginWrite() {
        checkWritable();
        checkOpen();
        // A write that races with a close lands in pages that nobody reads, but a pool would lend them out again.
        if (pooled && !family.acquire(RefCount.OPERATION)) {
            throw MemoryErrors.closed();
        }
    }

    @Override
    final void endWrite() {
        if (pooled) {
            family.release(RefCount.OPERATION);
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
        return NativeMemory.index(start + offset);
    }

    @Override
    public String toString() {
        return "Slice[" + length + " bytes at " + start + "]";
    }
}
