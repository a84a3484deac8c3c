package io.reactorrdma.internal.protocol.rma;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Descriptor;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.ExposeOperation;
import io.reactorrdma.internal.transport.MemoryExposer;
import io.reactorrdma.internal.transport.MemoryWindowSet;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.memory.Slice;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The grants that we have made on one connection. Revoking is an exchange: a key dies only after the peer's
 * answer.
 */
public final class LocalGrantTable {
    private final ChannelContext context;
    private final ControlQueue control;
    private final MemoryExposer exposer;
    private final CloseState closeState;
    private final VerbSet shared;
    private final long nonce;
    private final int limit;
    private final Duration revokeTimeout;
    private final Map<Long, LocalGrant> announced = new HashMap<>();
    private final Set<String> names = new HashSet<>();
    private int count;

    /** Ids rise in the order in which the peer hears of them. */
    private long lastId;

    /** {@code shared} is what both ends have natively. */
    public LocalGrantTable(
            ChannelContext context,
            ControlQueue control,
            MemoryExposer exposer,
            CloseState closeState,
            VerbSet shared,
            long nonce,
            int limit,
            Duration revokeTimeout) {
        this.context = context;
        this.control = control;
        this.exposer = exposer;
        this.closeState = closeState;
        this.shared = shared;
        this.nonce = nonce;
        this.limit = limit;
        this.revokeTimeout = revokeTimeout;
    }

    /** {@code rights} are bits of {@link AccessFlags}. Any thread. */
    public UserOperation<LocalGrant> expose(@Nullable String name, Slice memory, int rights) {
        return new Expose(memory, rights, new Entry(name, true));
    }

    /** Exposes the library's own memory for writing. {@code done} is given null after a failure. */
    void exposeInternal(Slice memory, Consumer<@Nullable LocalGrant> done) {
        new Expose(memory, AccessFlags.WRITE, new Entry(null, false)) {
            @Override
            protected void onOutcome(@Nullable Throwable error) {
                done.accept(error == null ? result() : null);
            }
        }.prepareAndSubmit();
    }

    /** Returns a grant that the peer may use, or throws. */
    LocalGrant get(long id) {
        LocalGrant grant = announced.get(id);
        require(grant != null, "it named a grant that it does not have");
        return requireNonNull(grant);
    }

    /** The peer has answered a revoke: it has stopped using the grant. */
    public void onRevoked(long id) {
        LocalGrant grant = get(id);
        require(grant.revokeSent, "it answered a revoke that we had not sent");
        announced.remove(id);
        grant.windows.invalidate();
    }

    private void checkRoom(@Nullable String name) {
        if (count >= limit) {
            throw new LimitException("This connection has " + count + " grants. Revoke some first, or "
                    + (limit < Settings.MAX_GRANTS
                            ? "raise maxGrants on both ends."
                            : "expose one larger slice in place of many."));
        }
        if (name != null && names.contains(name)) {
            throw new InvalidStateException("\"" + ChannelErrors.printable(name)
                    + "\" is exposed on this connection already. Revoke that grant first, or choose another name.");
        }
    }

    private void onRevokeTimeout() {
        context.leave(new RdmaTimeoutException(
                "The peer at " + context.peer() + " did not answer a revoke within " + revokeTimeout.toMillis()
                        + " ms, so it was disconnected. If it was only slow, raise revokeTimeout.",
                RdmaException.Outcome.UNKNOWN));
    }

    /** What the table holds for one grant, from when its memory is held until its end. */
    private final class Entry {
        /** The library's own does not count against maxGrants, and its peer may take any time over a revoke. */
        final boolean isUsers;

        /** Null for an unnamed grant, and once the name is free for another. */
        @Nullable
        String name;

        @SuppressWarnings("UnnecessaryLambda") // the committer knows it by its identity
        private final Runnable onStorageFailure = () -> context.execute(this::tellOfStorageFailure);

        private @Nullable LocalGrant grant;
        private ScheduledTask timeout = () -> {};

        Entry(@Nullable String name, boolean isUsers) {
            this.name = name;
            this.isUsers = isUsers;
        }

        void onHeld(MemoryWindowSet windows) {
            count += isUsers ? 1 : 0;
            windows.whenEnded(this::onEnded);
            if (name != null) {
                names.add(name);
            }
        }

        LocalGrant announce(MemoryWindowSet windows, int rights, int windowRights) {
            RegionSlice slice = windows.slice();
            long id = ++lastId;
            LocalGrant made = new LocalGrant(id, windows, rights, Descriptor.encode(nonce, id));
            grant = made;
            announced.put(id, made);
            windows.whenRevoked(this::sendRevoke);
            long[] keys = new long[2 * windows.windowCount()];
            for (int i = 0; i < windows.windowCount(); i++) {
                keys[2 * i] = windows.address(i);
                keys[2 * i + 1] = windows.key(i);
            }
            GrantOffer offer = new GrantOffer(
                    id,
                    name,
                    slice.length(),
                    rights,
                    windowRights,
                    durabilityOf(slice, windowRights),
                    windows.misalignment(),
                    windows.windowBytes(),
                    keys);
            control.add(Frames.GRANT, offer.encode());
            GroupCommitter committer = slice.committer();
            if (committer != null) {
                committer.watch(onStorageFailure);
            }
            return made;
        }

        private GrantOffer.Durability durabilityOf(RegionSlice slice, int windowRights) {
            if (slice.committer() == null) {
                return GrantOffer.Durability.NONE;
            }
            return exposer.keepsNativeWrites(slice, windowRights)
                    ? GrantOffer.Durability.DIRECT
                    : GrantOffer.Durability.BY_OWNER;
        }

        /** Native writes do not pass through us, so it is the peer that must refuse them. */
        private void tellOfStorageFailure() {
            byte[] reason =
                    requireNonNull(requireNonNull(grant).storageFailure()).getBytes(UTF_8);
            int index = control.add(Frames.STORAGE_FAILED, Long.BYTES + reason.length);
            control.bytes().putLong(index, grant.id).put(index + Long.BYTES, reason);
        }

        private void sendRevoke() {
            if (context.isUsable()) {
                requireNonNull(grant).revokeSent = true;
                freeName();
                control.addLong(Frames.REVOKE, grant.id);
                if (isUsers) {
                    timeout = context.schedule(revokeTimeout, LocalGrantTable.this::onRevokeTimeout);
                }
            }
        }

        private void onEnded() {
            timeout.cancel();
            freeName();
            count -= isUsers ? 1 : 0;
            if (grant != null) {
                announced.remove(grant.id);
                GroupCommitter committer = grant.windows.slice().committer();
                if (committer != null) {
                    committer.unwatch(onStorageFailure);
                }
            }
        }

        void freeName() {
            if (name != null) {
                names.remove(name);
                name = null;
            }
        }
    }

    private class Expose extends ExposeOperation<LocalGrant> {
        private final Entry entry;
        private int windowRights;

        Expose(Slice memory, int rights, Entry entry) {
            super(LocalGrantTable.this.context, LocalGrantTable.this.exposer, memory, rights);
            this.entry = entry;
        }

        @Override
        protected final void prepare() {
            if (entry.name != null) {
                TextCodec.encode("The name", entry.name, GrantOffer.MAX_NAME);
            }
            super.prepare();
        }

        @Override
        protected final int windowRights(RegionSlice slice) {
            closeState.checkTakesOperations();
            if (entry.isUsers) {
                checkRoom(entry.name);
            }
            // Without a window, no key leaves this process, and our loop does and checks everything.
            boolean binds = exposer.canBind(slice) && slice.length() / exposer.maxWindow() < GrantOffer.MAX_WINDOWS - 1;
            boolean nativeAtomics = (rights & AccessFlags.ATOMIC) != 0
                    && exposer.usesNativeAtomics(slice, binds && shared.isNative(Verb.FETCH_AND_ADD));
            int possible = (shared.isNative(Verb.READ) ? AccessFlags.READ : 0)
                    | (shared.isNative(Verb.WRITE) ? AccessFlags.WRITE : 0)
                    | (nativeAtomics ? AccessFlags.ATOMIC : 0);
            windowRights = binds ? exposer.withFlush(slice, rights & possible, shared) : 0;
            return windowRights;
        }

        @Override
        protected final boolean canDoWithoutWindows(RegionSlice slice) {
            return (rights & AccessFlags.ATOMIC) == 0 || !slice.hasDeviceAtomics();
        }

        @Override
        protected final boolean sendsKeysInPackets() {
            return true;
        }

        @Override
        protected final void onHeld(MemoryWindowSet held) {
            entry.onHeld(held);
        }

        @Override
        protected final LocalGrant onBound(MemoryWindowSet bound) {
            return entry.announce(bound, rights, bound.windowCount() == 0 ? 0 : windowRights);
        }

        /** It will never be announced, so a retry can have the name at once. */
        @Override
        protected final void onCancel() {
            entry.freeName();
        }
    }
}
