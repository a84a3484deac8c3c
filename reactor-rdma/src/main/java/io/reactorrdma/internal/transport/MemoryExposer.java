package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import io.reactorrdma.memory.Slice;

/** Exposes memory on one channel, and knows what the peer can do to it natively. Event loop only. */
public final class MemoryExposer {
    private final ChannelContext context;
    private final PendingOperations operations;
    private final Counters counters;
    private final WindowBinder binder;
    private final TransportCapabilities capabilities;
    private final MemoryManager memoryManager;

    /** Binds and invalidates, which wait for nothing but a place in the send queue. */
    private final OperationQueue binds;

    public MemoryExposer(
            ChannelContext context,
            PendingOperations operations,
            Counters counters,
            WindowBinder binder,
            MemoryManager memoryManager) {
        this.context = context;
        this.operations = operations;
        this.counters = counters;
        this.binder = binder;
        this.memoryManager = memoryManager;
        capabilities = binder.capabilities();
        binds = operations.newQueue();
    }

    public void progress() {
        binds.drain();
    }

    /** Returns whether no bind or invalidate is under way. */
    public boolean isIdle() {
        return binds.isEmpty();
    }

    /** Returns memory that can be exposed with these rights, pinned; or throws. Any thread. */
    RegionSlice pin(Slice memory, int rights) {
        if (rights == 0) {
            throw new InvalidArgumentException(
                    "Exposing memory with no rights is of no use. Give at least one Access.");
        }
        RegionSlice slice = memoryManager.sliceOf(memory);
        if (rights != AccessFlags.READ) {
            slice.checkWritable();
        }
        if ((rights & AccessFlags.ATOMIC) != 0) {
            slice.checkTakesAtomics();
        }
        slice.pin();
        return slice;
    }

    MemoryWindowSet hold(RegionSlice slice, int windowRights) {
        return new MemoryWindowSet(context, operations, binds, counters, binder, slice, windowRights);
    }

    public boolean canBind(RegionSlice slice) {
        return binder.canBind(slice.memory()) && slice.length() > 0;
    }

    public long maxWindow() {
        return capabilities.maxWindow();
    }

    /** Returns whether a peer's atomics on this slice can be native, and refuses if they must be and cannot. */
    public boolean usesNativeAtomics(RegionSlice slice, boolean available) {
        boolean byCpu = capabilities.has(Feature.ATOMICS_BY_CPU);
        if (!slice.hasDeviceAtomics()) {
            return available && byCpu;
        }
        if (!available || byCpu || !binder.claimAtomics(slice)) {
            throw new UnsupportedException("This region's atomics are those of one RDMA device, which this "
                    + context.transport()
                    + " connection cannot use. Leave out Access.ATOMIC, or allocate the region with" + " Atomics.CPU.");
        }
        return true;
    }

    /** Returns whether what the peer writes natively, with these rights, is durable as soon as it is visible. */
    public boolean keepsNativeWrites(RegionSlice slice, int windowRights) {
        GroupCommitter committer = slice.committer();
        return committer != null
                && committer.keepsDirectWrites()
                && (windowRights & AccessFlags.WRITE) != 0
                && capabilities.has(Feature.DEVICE_WRITES);
    }

    /** Adds the rights to flush natively to the right to write, where {@code verbs} and the memory allow. */
    public int withFlush(RegionSlice slice, int windowRights, VerbSet verbs) {
        if ((windowRights & AccessFlags.WRITE) == 0 || !verbs.isNative(Verb.FLUSH)) {
            return windowRights;
        }
        boolean persists = keepsNativeWrites(slice, windowRights) && capabilities.has(Feature.SERVES_PERSIST);
        return windowRights | AccessFlags.FLUSH | (persists ? AccessFlags.PERSIST : 0);
    }
}
