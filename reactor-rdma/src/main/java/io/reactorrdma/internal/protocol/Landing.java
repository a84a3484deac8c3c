package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Grant;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Our memory that the peer writes its long messages into, so that a decoder can be lent one with no copy on this side.
 * It is offered when the peer asks, if the budget of large buffers allows, and goes with those.
 */
final class Landing {
    /** One message is written while the one before it is read. */
    static final int SIZE = 2 << 20;

    private final Session session;
    private final Link link;
    private final boolean possible;

    /** From the first request until the memory has been given up, also if there was none to be had. */
    private boolean asked;

    private boolean reserved;
    private @Nullable Region region;
    private @Nullable LocalGrant grant;

    Landing(Session session, Link link) {
        this.session = session;
        this.link = link;
        possible = Abilities.has(session.abilities, Abilities.WRITE)
                && Abilities.has(link.queues().abilities(), Abilities.WINDOW | Abilities.SEND_AFTER_WRITE)
                && link.queues().maxWindow() >= SIZE;
    }

    /** The peer has a message that it could have placed. */
    void offer() {
        if (possible && !asked) {
            asked = true;
            reserved = tryReserve();
            if (reserved) {
                link.memories().worker().execute(this::allocate);
            }
        }
    }

    private boolean tryReserve() {
        if (!session.account.tryTake(MemoryBudget.Use.BUFFERS, SIZE)) {
            return false;
        }
        boolean fits = link.queues().buffers().tryReserve(SIZE);
        session.account.give(MemoryBudget.Use.BUFFERS, fits ? 0 : SIZE);
        return fits;
    }

    /** Off the poller. An {@code Rdma} that has ended frees the region by itself. */
    private void allocate() {
        try {
            Region allocated = link.memories().allocate(SIZE, Region.Atomics.CPU);
            link.poller().execute(() -> expose(allocated));
        } catch (RdmaException e) {
            link.poller().execute(this::free);
        }
    }

    private void expose(Region allocated) {
        region = allocated;
        Call.<Grant>mono(subscriber -> LocalGrant.ofLibrary(subscriber, session, allocated))
                .subscribe(
                        exposed -> {
                            grant = (LocalGrant) exposed;
                            session.control.addLong(Frames.LANDING, grant.id());
                        },
                        error -> free());
    }

    /** Returns the memory, in which a part that the peer has placed is at {@link #indexOf} its position. */
    ByteBuffer bytes(long position, int length) {
        Frames.require(grant != null, "it placed a message where it had no leave to");
        session.localGrants.get(requireNonNull(grant).id());
        return grant.check(Rights.WRITE, indexOf(position), length).memory().buffer(0);
    }

    static int indexOf(long position) {
        return (int) position & (SIZE - 1);
    }

    boolean isOnItsWay() {
        return reserved && grant == null;
    }

    /** The connection has gone quiet. */
    void withdraw() {
        if (grant != null) {
            grant.revoke().onErrorComplete().doFinally(signal -> onWithdrawn()).subscribe();
        } else {
            asked = false;
        }
    }

    private void onWithdrawn() {
        free();
        asked = false;
    }

    /** Also when the link has closed. */
    void free() {
        grant = null;
        if (region != null) {
            region.close();
            region = null;
        }
        if (reserved) {
            reserved = false;
            link.queues().buffers().unreserve(SIZE);
            session.account.give(MemoryBudget.Use.BUFFERS, SIZE);
        }
    }
}
