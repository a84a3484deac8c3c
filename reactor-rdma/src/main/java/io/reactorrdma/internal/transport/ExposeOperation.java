package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.memory.Slice;
import org.jspecify.annotations.Nullable;

/** An {@code expose}: it holds the memory, binds its windows, and emits a handle that outlives it. */
public abstract class ExposeOperation<T> extends UserOperation<T> {
    /** Bits of {@link AccessFlags}, as the user gave them. */
    protected final int rights;

    private final ChannelContext context;
    private final MemoryExposer exposer;
    private final Slice memory;
    private @Nullable RegionSlice pinned;
    private @Nullable MemoryWindowSet windows;

    protected ExposeOperation(ChannelContext context, MemoryExposer exposer, Slice memory, int rights) {
        this.context = context;
        this.exposer = exposer;
        this.memory = memory;
        this.rights = rights;
    }

    /** On the loop: checks that the slice can be exposed, and returns the rights of its windows; 0 for none. */
    protected abstract int windowRights(RegionSlice slice);

    /** Returns whether emulation can stand in for windows that cannot be had. */
    protected boolean canDoWithoutWindows(RegionSlice slice) {
        return false;
    }

    /** Returns whether the peer learns the keys from this channel's packets alone. */
    protected boolean sendsKeysInPackets() {
        return false;
    }

    /** On the loop: the memory is held, and the windows are about to be bound. */
    protected void onHeld(MemoryWindowSet held) {}

    /** On the loop: the windows are bound. Sets what a revoke does, and returns what the subscriber gets. */
    protected abstract T onBound(MemoryWindowSet bound);

    @Override
    protected final ChannelContext context() {
        return context;
    }

    @Override
    protected void prepare() {
        pinned = exposer.pin(memory, rights);
    }

    @Override
    protected final void release() {
        requireNonNull(pinned).unpin();
    }

    @Override
    protected final void start() {
        RegionSlice slice = requireNonNull(pinned);
        MemoryWindowSet held = exposer.hold(slice, windowRights(slice));
        windows = held;
        onHeld(held);
        held.bind(canDoWithoutWindows(slice), sendsKeysInPackets(), error -> afterBind(held, error));
    }

    private void afterBind(MemoryWindowSet bound, @Nullable Throwable error) {
        if (error == null && (!bound.isWanted() || isCancelled())) {
            onCancel();
            bound.invalidate();
            stop(new InvalidStateException("The memory was closed while it was being exposed."));
            return;
        }
        if (error == null) {
            setResult(onBound(bound));
        }
        stop(error);
    }

    /** The bind runs its course, and then finds the cancel. May be called twice. */
    @Override
    protected void onCancel() {}

    @Override
    protected final void onDropped(T dropped) {
        context.execute(requireNonNull(windows)::revoke);
    }
}
