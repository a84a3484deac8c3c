package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Exposure;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.Store;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.poller.Task;
import io.reactorrdma.memory.Slice;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/**
 * A subscription to {@code expose}, and the life of what it exposes: bound, handed to the subscriber, and taken back
 * by request, by a cancel, by closing the memory or by the end of the link.
 */
public abstract class Exposing<T> extends Call<T> {
    protected final Link link;

    /** Bits of {@link Rights}, as the user gave them. */
    protected final int rights;

    private final Slice memory;
    private final Latch gone = new Latch();
    private @Nullable RegionSlice pinned;
    private @Nullable Exposure exposure;
    private @Nullable T handle;
    private boolean unwanted;

    protected Exposing(CoreSubscriber<? super T> subscriber, Link link, Slice memory, int rights) {
        super(subscriber);
        this.link = link;
        this.memory = memory;
        this.rights = rights;
    }

    /** On the poller: checks that the slice can be exposed, and returns the rights of its windows; 0 for none. */
    protected abstract int windowRights(RegionSlice slice);

    /** Returns whether the owner's poller can stand in for windows that cannot be had. */
    protected boolean canDoWithoutWindows() {
        return false;
    }

    /** On the poller: the memory is held, and the windows are about to be bound. */
    protected void onHeld(Exposure held) {}

    /** On the poller: the windows are bound. Returns what the subscriber gets. */
    protected abstract T onBound(Exposure bound);

    /** On the poller, perhaps more than once, after {@link #onBound}: sees to it that the exposure is invalidated. */
    protected abstract void withdraw(Exposure bound);

    /** On the poller: the exposure has ended. */
    protected void onGone() {}

    protected final RegionSlice slice() {
        return requireNonNull(pinned);
    }

    /** Returns whether a peer's atomics on this slice can be native, and refuses if they must be and cannot. */
    protected final boolean usesNativeAtomics(RegionSlice slice, int abilities) {
        boolean present = Abilities.has(abilities, Abilities.ATOMIC);
        boolean byCpu = Abilities.has(link.queues().abilities(), Abilities.ATOMICS_BY_CPU);
        if (!slice.hasDeviceAtomics()) {
            return present && byCpu;
        }
        if (!present || byCpu || !slice.claimAtomics(link.queues().domain())) {
            throw new UnsupportedException("This region's atomics are those of one RDMA device, which this "
                    + link.transport() + " connection cannot use. Leave out Access.ATOMIC, or allocate the region with"
                    + " Atomics.CPU.");
        }
        return true;
    }

    /** Returns whether what the peer writes natively, with these rights, is durable as soon as it is visible. */
    protected final boolean keepsNativeWrites(int windowRights) {
        Store store = slice().store();
        return store != null
                && store.keepsDirectWrites()
                && (windowRights & Rights.WRITE) != 0
                && Abilities.has(link.queues().abilities(), Abilities.DEVICE_WRITES);
    }

    /** Adds the rights to flush natively to the right to write, where the ends and the memory allow. */
    protected final int withFlush(int windowRights, int abilities) {
        if ((windowRights & Rights.WRITE) == 0 || !Abilities.has(abilities, Abilities.FLUSH)) {
            return windowRights;
        }
        boolean persists =
                keepsNativeWrites(windowRights) && Abilities.has(link.queues().abilities(), Abilities.SERVES_PERSIST);
        return windowRights | Rights.FLUSH | (persists ? Rights.PERSIST : 0);
    }

    @Override
    protected final Link owner() {
        return link;
    }

    @Override
    protected final Poller poller() {
        return link.poller();
    }

    @Override
    protected void prepare() {
        if (rights == 0) {
            throw new InvalidArgumentException(
                    "Exposing memory with no rights is of no use. Give at least one Access.");
        }
        RegionSlice slice = RegionSlice.of(memory, link.memories());
        if (rights != Rights.READ) {
            slice.checkWritable();
        }
        if ((rights & Rights.ATOMIC) != 0) {
            slice.checkTakesAtomics();
        }
        slice.pin();
        pinned = slice;
    }

    @Override
    protected final void release() {
        slice().unpin();
    }

    @Override
    protected final void start() {
        Exposure held =
                new Exposure(link, slice(), windowRights(slice()), canDoWithoutWindows(), this::takeBackNow, error -> {
                    onGone();
                    gone.open(error);
                });
        exposure = held;
        onHeld(held);
        held.bind(error -> afterBind(held, error));
    }

    private void afterBind(Exposure bound, @Nullable Throwable error) {
        if (error == null && (unwanted || isCancelled())) {
            onCancel();
            bound.invalidate();
            stop(new InvalidStateException("The memory was closed while it was being exposed."));
            return;
        }
        if (error == null) {
            handle = onBound(bound);
        }
        stop(error);
    }

    @Override
    protected final @Nullable T result() {
        return handle;
    }

    /** The bind runs its course, and then finds the cancel. May be called twice. */
    @Override
    protected void onCancel() {}

    @Override
    protected final void onDropped(T dropped) {
        poller().execute(this::takeBackNow);
    }

    /** Returns the {@code Mono} of a revoke. */
    protected final Mono<Void> takeBack() {
        return gone.after(() -> poller().submit(Task.of(this::takeBackNow), Integer.MAX_VALUE));
    }

    private void takeBackNow() {
        unwanted = true;
        if (handle != null && !gone.isOpen()) {
            withdraw(requireNonNull(exposure));
        }
    }
}
