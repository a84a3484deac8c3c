package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.LoanRegistry;
import io.reactorrdma.internal.memory.RegionSlice;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A slice that a channel's peer may reach: the hold on its memory, and the memory windows over it, if it has any. It
 * ends by a revoke, by the closing of the memory, or with the channel. Event loop only.
 *
 * <p>A device limits the length of a window, so there may be several. Window {@code i} starts at offset {@code i *
 * windowBytes - misalignment}, which keeps every aligned word within one.
 */
public final class MemoryWindowSet implements PendingOperations.Lease {
    private enum State {
        WANTED,
        REVOKED,
        ENDED
    }

    private final ChannelContext context;
    private final PendingOperations operations;
    private final OperationQueue binds;
    private final Counters counters;
    private final RegionSlice slice;
    private final long windowBytes;
    private final Runnable onMemoryClosed;
    private final VoidPromise ended = new VoidPromise();
    private State state = State.WANTED;
    private Runnable onRevoked = () -> {};
    private Runnable onEnded = () -> {};
    private @Nullable RemoteKeys keys;
    private int windowCount;

    /** Holds the memory. {@code rights} are bits of {@link AccessFlags} for the windows; 0 for no windows. */
    MemoryWindowSet(
            ChannelContext context,
            PendingOperations operations,
            OperationQueue binds,
            Counters counters,
            WindowBinder binder,
            RegionSlice slice,
            int rights) {
        context.checkAlive();
        this.context = context;
        this.operations = operations;
        this.binds = binds;
        this.counters = counters;
        this.slice = slice;
        windowBytes = binder.capabilities().maxWindow();
        if (rights != 0 && slice.length() > 0) {
            windowCount = Math.toIntExact((slice.length() - 1 + misalignment()) / windowBytes + 1);
            keys = binder.keys(
                    slice, IntStream.range(0, windowCount).mapToObj(this::range).toList(), rights);
        }
        onMemoryClosed = () -> context.execute(this::revokeNow);
        LoanRegistry loans = slice.memory().loans();
        if (loans != null) {
            loans.add(this, new LoanRegistry.Loan(context, this::hasWindows, () -> {}, context::abort));
        }
        try {
            slice.addGrant(onMemoryClosed);
        } catch (RdmaException e) {
            slice.endLoan(this);
            throw e;
        }
        operations.add(this);
    }

    private RemoteKeys.Range range(int window) {
        long from = Math.max(0, window * windowBytes - misalignment());
        long to = window == windowCount - 1 ? slice.length() : (window + 1) * windowBytes - misalignment();
        return new RemoteKeys.Range(slice.address() + from, to - from);
    }

    public RegionSlice slice() {
        return slice;
    }

    /** Returns how far the slice starts past a multiple of 8. */
    public int misalignment() {
        return (int) (slice.address() % Long.BYTES);
    }

    public long windowBytes() {
        return windowBytes;
    }

    private boolean hasWindows() {
        return windowCount > 0;
    }

    public int windowCount() {
        return windowCount;
    }

    public long address(int window) {
        return requireNonNull(keys).address(window);
    }

    public long key(int window) {
        return requireNonNull(keys).key(window);
    }

    /** Sets what a revoke does once the windows are bound. Sooner or later, that calls {@link #invalidate}. */
    public void whenRevoked(Runnable action) {
        onRevoked = action;
    }

    /** Sets what runs at the end, before anybody who waits for a revoke hears of it. */
    public void whenEnded(Runnable action) {
        onEnded = action;
    }

    /** Returns what completes when no byte is touched any more, or fails if that is not certain. Any thread. */
    public VoidPromise revoke() {
        context.executeInOrder(this::revokeNow);
        return ended;
    }

    private void revokeNow() {
        if (state == State.WANTED) {
            state = State.REVOKED;
            onRevoked.run();
        }
    }

    boolean isWanted() {
        return state == State.WANTED;
    }

    /**
     * Binds the windows. After a failure the set has ended.
     *
     * @param optional whether it may do without windows, where each channel locks memory anew and that runs out
     * @param inPackets whether it is done once no packet can pass the bind
     */
    void bind(boolean optional, boolean inPackets, Consumer<@Nullable Throwable> done) {
        binds.append(new KeyOperation(Verb.EXPOSE, inPackets, operation -> openKeys(operation, optional), done));
    }

    /** Invalidates the windows, which must be bound, and ends. */
    public void invalidate() {
        if (state != State.ENDED && context.isUsable()) {
            binds.append(new KeyOperation(
                    Verb.REVOKE, false, operation -> keys == null || keys.invalidate(operation), error -> {}));
        }
    }

    private boolean openKeys(Operation operation, boolean optional) {
        try {
            return keys == null || keys.open(operation);
        } catch (LimitException e) {
            if (!optional || !requireNonNull(keys).locksMemoryAnew()) {
                throw e;
            }
            context.warn("Our poller performs the reads and writes of " + context.peer() + " on one grant. "
                    + e.getMessage());
            keys = null;
            windowCount = 0;
            return true;
        }
    }

    @Override
    public void end(boolean peerIsOut) {
        if (state == State.ENDED) {
            return;
        }
        state = State.ENDED;
        operations.remove(this);
        boolean unsafe = !peerIsOut && hasWindows();
        slice.endLoan(this);
        slice.removeGrant(onMemoryClosed, unsafe);
        onEnded.run();
        ended.complete(
                unsafe
                        ? new RdmaTimeoutException(
                                "The peer at " + context.peer()
                                        + " is stopped in the middle of a copy, and will finish it"
                                        + " when it runs again. Close the region; do not reuse it.",
                                RdmaException.Outcome.UNKNOWN)
                        : null);
    }

    /** Makes the keys, or ends them. */
    private final class KeyOperation extends Operation {
        private final Verb verb;
        private final boolean inPackets;
        private final Predicate<Operation> post;
        private final Consumer<@Nullable Throwable> done;
        private boolean isReported;

        KeyOperation(Verb verb, boolean inPackets, Predicate<Operation> post, Consumer<@Nullable Throwable> done) {
            this.verb = verb;
            this.inPackets = inPackets;
            this.post = post;
            this.done = done;
        }

        @Override
        protected boolean advance() {
            boolean isPosted = post.test(this);
            // A bind that fails after this ends the channel.
            if (isPosted && inPackets && keys != null && keys.precedePackets()) {
                onEnd(null);
            }
            return isPosted;
        }

        @Override
        protected void onEnd(@Nullable Throwable error) {
            if (isReported) {
                return;
            }
            isReported = true;
            if (error == null) {
                counters.count(verb, hasWindows() ? RmaMethod.NATIVE : RmaMethod.EMULATED, 0);
            } else {
                counters.countError(verb);
            }
            if ((error != null || verb == Verb.REVOKE) && state != State.ENDED) {
                if (keys != null) {
                    keys.close();
                }
                MemoryWindowSet.this.end(true);
            }
            done.accept(error);
        }
    }
}
