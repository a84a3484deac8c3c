package io.reactorrdma.internal.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Grant;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Exposure;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.Store;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.reactive.Exposing;
import io.reactorrdma.internal.wire.Descriptor;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.GrantOffer;
import io.reactorrdma.internal.wire.Texts;
import io.reactorrdma.memory.Slice;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/** A connection's expose, and then its grant. Revoking is an exchange: the key dies only after the peer's answer. */
final class LocalGrant extends Exposing<Grant> implements Grant {
    private final Session session;

    /** Null for an unnamed grant, and once the name is free for another. */
    private @Nullable String name;

    @SuppressWarnings("UnnecessaryLambda") // the store knows it by its identity
    private final Runnable onStorageFailure = () -> poller().execute(this::tellOfStorageFailure);

    /** The library's own does not count against maxGrants, and its peer may take any time over a revoke. */
    private boolean counted = true;

    private int windowRights;
    private long id;
    private @Nullable Exposure revoking;
    private Timers.@Nullable Timer timeout;

    LocalGrant(
            CoreSubscriber<? super Grant> subscriber,
            Session session,
            @Nullable String name,
            Slice memory,
            int rights) {
        super(subscriber, session.link, memory, rights);
        this.session = session;
        this.name = name;
    }

    static LocalGrant ofLibrary(CoreSubscriber<? super Grant> subscriber, Session session, Slice memory) {
        LocalGrant grant = new LocalGrant(subscriber, session, null, memory, Rights.WRITE);
        grant.counted = false;
        return grant;
    }

    long id() {
        return id;
    }

    @Override
    protected void prepare() {
        if (name != null) {
            Texts.encode("The name", name, GrantOffer.MAX_NAME);
        }
        super.prepare();
    }

    @Override
    protected int windowRights(RegionSlice slice) {
        session.ending.checkOpen();
        if (counted) {
            session.localGrants.checkRoom(name);
        }
        int wanted = rights & ~Rights.ATOMIC;
        wanted &= Abilities.has(session.abilities, Abilities.READ) ? ~0 : ~Rights.READ;
        wanted &= Abilities.has(session.abilities, Abilities.WRITE) ? ~0 : ~Rights.WRITE;
        // Without a window, no key leaves this process, and our poller does and checks everything.
        boolean binds = link.queues().canBind(slice.memory())
                && slice.length() > 0
                && slice.length() / link.queues().maxWindow() < GrantOffer.MAX_WINDOWS - 1;
        int abilities = binds ? session.abilities : 0;
        boolean nativeAtomics = (rights & Rights.ATOMIC) != 0 && usesNativeAtomics(slice, abilities);
        windowRights = binds ? withFlush(nativeAtomics ? wanted | Rights.ATOMIC : wanted, abilities) : 0;
        return windowRights;
    }

    @Override
    protected boolean canDoWithoutWindows() {
        return (rights & Rights.ATOMIC) == 0 || !slice().hasDeviceAtomics();
    }

    @Override
    protected void onHeld(Exposure held) {
        if (counted) {
            session.localGrants.add(name);
        }
    }

    @Override
    protected Grant onBound(Exposure bound) {
        id = session.localGrants.announce(this);
        windowRights = bound.windowCount() == 0 ? 0 : windowRights;
        long[] windows = new long[2 * bound.windowCount()];
        for (int i = 0; i < bound.windowCount(); i++) {
            windows[2 * i] = bound.address(i);
            windows[2 * i + 1] = bound.key(i);
        }
        GrantOffer offer = new GrantOffer(
                id,
                name,
                slice().length(),
                rights,
                windowRights,
                durability(),
                bound.misalignment(),
                bound.windowBytes(),
                windows);
        session.control.add(Frames.GRANT, offer.encode());
        Store store = slice().store();
        if (store != null) {
            store.watch(onStorageFailure);
        }
        return this;
    }

    private GrantOffer.Durability durability() {
        if (slice().store() == null) {
            return GrantOffer.Durability.NONE;
        }
        return keepsNativeWrites(windowRights) ? GrantOffer.Durability.DIRECT : GrantOffer.Durability.BY_OWNER;
    }

    @Nullable
    String storageFailure() {
        Store store = slice().store();
        return store == null ? null : store.failure();
    }

    /** Native writes do not pass through us, so it is the peer that must refuse them. */
    private void tellOfStorageFailure() {
        byte[] reason = requireNonNull(storageFailure()).getBytes(UTF_8);
        int index = session.control.add(Frames.STORAGE_FAILED, Long.BYTES + reason.length);
        session.control.bytes().putLong(index, id).put(index + Long.BYTES, reason);
    }

    @Override
    protected void withdraw(Exposure bound) {
        if (revoking == null && link.isUsable()) {
            revoking = bound;
            freeName();
            session.control.addLong(Frames.REVOKE, id);
            timeout = counted ? poller().timers().after(link.settings().revokeTimeout(), this::onTimeout) : null;
        }
    }

    private void onTimeout() {
        link.abort(new RdmaTimeoutException(
                "The peer at " + link.peer() + " did not answer a revoke within "
                        + link.settings().revokeTimeout().toMillis()
                        + " ms, so it was disconnected. If it was only slow, raise revokeTimeout.",
                RdmaException.Outcome.UNKNOWN));
    }

    /** The peer has stopped using the grant. */
    void onRevoked() {
        Frames.require(revoking != null, "it answered a revoke that we had not sent");
        session.localGrants.unannounce(id);
        requireNonNull(revoking).invalidate();
    }

    @Override
    protected void onGone() {
        Store store = slice().store();
        if (store != null) {
            store.unwatch(onStorageFailure);
        }
        if (timeout != null) {
            timeout.cancel();
        }
        freeName();
        session.localGrants.unannounce(id);
        if (counted) {
            session.localGrants.remove();
        }
    }

    /** It will never be announced, so a retry can have the name at once. */
    @Override
    protected void onCancel() {
        freeName();
    }

    private void freeName() {
        if (name != null) {
            session.localGrants.freeName(name);
            name = null;
        }
    }

    /** Returns the slice for a request of the peer's, or throws if the grant does not allow it. */
    RegionSlice check(int rightsNeeded, long offset, long length) {
        RegionSlice slice = slice();
        Frames.require((rights & rightsNeeded) == rightsNeeded, "it asked for more than its grant allows");
        Frames.require((offset | length) >= 0 && length <= slice.length() - offset, "it reached outside its grant");
        return slice;
    }

    @Override
    public byte[] descriptor() {
        return Descriptor.encode(session.ourNonce, id);
    }

    @Override
    public Mono<Void> revoke() {
        return takeBack();
    }

    @Override
    public String toString() {
        return "Grant[" + slice().length() + " bytes to " + link.peer() + "]";
    }
}
