package io.reactorrdma.internal.protocol.rma;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.protocol.codec.Descriptor;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.StallCounter;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.internal.transport.VerbSet;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The grants that the peer has made to us. It announces unnamed ones too, ahead of any message with their descriptor,
 * so that a descriptor of a revoked grant is known for one without remembering every grant there ever was.
 */
public final class RemoteGrantTable {
    /** What a grant takes of the heap besides its name and its windows. */
    private static final int GRANT_COST = 320;

    private final ChannelContext context;
    private final RemoteMemory remote;
    private final RmaInitiator initiator;
    private final MemoryBudget.Account account;
    private final VerbSet shared;
    private final long peerNonce;
    private final int maxGrants;
    private final Map<Long, RemoteGrant> byId = new HashMap<>();
    private final Map<String, RemoteGrant> byName = new HashMap<>();
    private final OperationQueue lookups;
    private long lastId;

    /** {@code shared} is what both ends have natively. */
    public RemoteGrantTable(
            Channel channel,
            RmaInitiator initiator,
            MemoryBudget.Account account,
            VerbSet shared,
            long peerNonce,
            int maxGrants) {
        context = channel.context();
        remote = channel.remoteMemory();
        lookups = channel.operations().newQueue();
        this.initiator = initiator;
        this.account = account;
        this.shared = shared;
        this.peerNonce = peerNonce;
        this.maxGrants = maxGrants;
    }

    /** Any thread. */
    public UserOperation<RemoteGrant> lookUp(String name) {
        return new Lookup() {
            @Override
            protected void prepare() {
                TextCodec.encode("The name", name, GrantOffer.MAX_NAME);
            }

            @Override
            @Nullable
            RemoteGrant find() {
                return byName.get(name);
            }

            @Override
            String what() {
                return "\"" + ChannelErrors.printable(name)
                        + "\". Check the name, and that the peer subscribes to its expose.";
            }
        };
    }

    /** Any thread. */
    public UserOperation<RemoteGrant> lookUp(byte[] descriptor) {
        return new Lookup() {
            private long id;

            @Override
            protected void prepare() {
                id = Descriptor.decode(peerNonce, descriptor);
            }

            @Override
            @Nullable
            RemoteGrant find() {
                RemoteGrant grant = byId.get(id);
                // A higher id has come by some faster way than its announcement.
                if (grant == null && id <= lastId) {
                    throw RemoteGrant.revokedError(RdmaException.Outcome.NOT_PERFORMED);
                }
                return grant;
            }

            @Override
            String what() {
                return "what a descriptor names.";
            }
        };
    }

    public void onGrant(GrantOffer offer) {
        // One more, for its write ring.
        require(offer.id() > lastId && byId.size() <= maxGrants, "it made too many grants, or one twice");
        lastId = offer.id();
        boolean reachable = offer.windows().length == 0 || remote.canReach(offer.keyAt(0));
        RemoteGrant grant = new RemoteGrant(reachable ? offer : offer.withoutWindows(), shared);
        if (!account.tryTake(MemoryBudget.Use.CONNECTIONS, costOf(grant.offer()))) {
            throw new LimitException(
                    "The memoryBudget has no room for another grant of " + context.peer()
                            + ". Raise it or -Xmx, or have the peer expose fewer slices.",
                    RdmaException.Outcome.UNKNOWN);
        }
        byId.put(offer.id(), grant);
        if (offer.name() != null) {
            byName.put(offer.name(), grant);
        }
        lookups.unposted().forEach(lookup -> ((Lookup) lookup).look());
    }

    private static long costOf(GrantOffer offer) {
        return GRANT_COST
                + (offer.name() == null ? 0 : offer.name().length())
                + (long) Long.BYTES * offer.windows().length;
    }

    public RemoteGrant get(long id) {
        RemoteGrant grant = byId.get(id);
        require(grant != null, "it named a grant that it had not made");
        return requireNonNull(grant);
    }

    /** Posts no more on the grant, and answers once what is posted has ended. */
    public void onRevoke(long id) {
        RemoteGrant grant = byId.remove(id);
        require(grant != null, "it revoked a grant that it had not made");
        String name = requireNonNull(grant).offer().name();
        if (name != null) {
            byName.remove(name, grant);
        }
        account.give(MemoryBudget.Use.CONNECTIONS, costOf(grant.offer()));
        grant.onRevoked();
        grant.enter();
        RmaOperation.stopUnposted(initiator, grant, waiting -> RemoteGrant.revokedError(waiting.outcome()));
        initiator.leave(grant);
    }

    /** A revoke may have crossed this. */
    public void onStorageFailed(long id, String reason) {
        RemoteGrant grant = byId.get(id);
        if (grant != null) {
            RmaOperation.onStorageFailed(initiator, grant, reason);
        }
    }

    private abstract class Lookup extends UserOperation<RemoteGrant> {
        private @Nullable RemoteGrant found;
        private @Nullable ScheduledTask warning;

        /** Returns the grant, or null to wait for it; or throws. */
        abstract @Nullable RemoteGrant find();

        /** Ends the sentence that says what it waits for the peer to expose. */
        abstract String what();

        @Override
        protected final void release() {
            if (warning != null) {
                warning.cancel();
            }
        }

        @Override
        protected final ChannelContext context() {
            return context;
        }

        @Override
        protected final void start() {
            context.checkAlive();
            found = find();
            if (found == null) {
                lookups.admit(this);
                warning = context.schedule(
                        StallCounter.PATIENCE, () -> StallCounter.warn(context, "remoteRegion", "expose " + what()));
            } else {
                stopSoon();
            }
        }

        final void look() {
            try {
                found = find();
            } catch (RdmaException e) {
                stop(e);
            }
            if (found != null) {
                stop(null);
            }
        }

        @Override
        protected final @Nullable RemoteGrant result() {
            return found;
        }
    }
}
