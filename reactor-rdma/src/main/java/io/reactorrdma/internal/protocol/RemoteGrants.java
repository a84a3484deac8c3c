package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Backlog;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.wire.Descriptor;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.GrantOffer;
import io.reactorrdma.internal.wire.Texts;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/**
 * The grants that the peer has made to us. It announces unnamed ones too, ahead of any message with their descriptor,
 * so that a descriptor of a revoked grant is known for one without remembering every grant there ever was.
 */
final class RemoteGrants {

    /** What a grant takes of the heap besides its name and its windows. */
    private static final int GRANT_COST = 320;

    private final Session session;
    private final Map<Long, RemoteGrant> byId = new HashMap<>();
    private final Map<String, RemoteGrant> byName = new HashMap<>();
    private final Backlog lookups;
    private long lastId;

    RemoteGrants(Session session, Link link) {
        this.session = session;
        lookups = link.backlogs().add();
    }

    Mono<RemoteRegion> open(String name) {
        return Call.mono(subscriber -> new Lookup(subscriber) {
            @Override
            protected void prepare() {
                Texts.encode("The name", name, GrantOffer.MAX_NAME);
            }

            @Override
            @Nullable
            RemoteGrant find() {
                return byName.get(name);
            }

            @Override
            String what() {
                return "\"" + Texts.printable(name) + "\". Check the name, and that the peer subscribes to its expose.";
            }
        });
    }

    Mono<RemoteRegion> open(byte[] descriptor) {
        return Call.mono(subscriber -> new Lookup(subscriber) {
            private long id;

            @Override
            protected void prepare() {
                id = Descriptor.decode(session.peerNonce, descriptor);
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
        });
    }

    void onGrant(GrantOffer offer) {
        // One more, for its landing.
        Frames.require(
                offer.id() > lastId && byId.size() <= session.link.settings().maxGrants(),
                "it made too many grants, or one twice");
        lastId = offer.id();
        boolean reachable = offer.windows().length == 0 || session.link.queues().canReach(offer.keyAt(0));
        RemoteGrant grant = new RemoteGrant(session, reachable ? offer : offer.withoutWindows());
        if (!session.account.tryTake(MemoryBudget.Use.CONNECTIONS, costOf(grant.offer()))) {
            throw new LimitException(
                    "The memoryBudget has no room for another grant of " + session.link.peer()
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

    RemoteGrant get(long id) {
        RemoteGrant grant = byId.get(id);
        Frames.require(grant != null, "it named a grant that it had not made");
        return requireNonNull(grant);
    }

    void onRevoke(long id) {
        RemoteGrant grant = byId.remove(id);
        Frames.require(grant != null, "it revoked a grant that it had not made");
        String name = requireNonNull(grant).offer().name();
        if (name != null) {
            byName.remove(name, grant);
        }
        session.account.give(MemoryBudget.Use.CONNECTIONS, costOf(grant.offer()));
        grant.revoke();
    }

    /** A revoke may have crossed this. */
    void onStorageFailed(long id, String reason) {
        RemoteGrant grant = byId.get(id);
        if (grant != null) {
            grant.onStorageFailed(reason);
        }
    }

    private abstract class Lookup extends Call<RemoteRegion> {
        private @Nullable RemoteGrant found;
        private Timers.@Nullable Timer warning;

        Lookup(CoreSubscriber<? super RemoteRegion> subscriber) {
            super(subscriber);
        }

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
        protected final Link owner() {
            return session.link;
        }

        @Override
        protected final Poller poller() {
            return session.link.poller();
        }

        @Override
        protected final void start() {
            session.link.checkAlive();
            found = find();
            if (found == null) {
                lookups.admit(this);
                warning = poller().timers()
                        .after(Stall.PATIENCE, () -> Stall.warn(session.link, "remoteRegion", "expose " + what()));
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
        protected final @Nullable RemoteRegion result() {
            return found;
        }
    }
}
