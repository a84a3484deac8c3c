package io.reactorrdma.internal.memory;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.loop.VoidPromise;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Counts the operations and grants that use some memory, and knows when it may go. Any thread: the counts and flags
 * share one word, so that nobody can start to use what is being freed.
 */
final class RefCount {
    static final long OPERATION = 1;

    private static final long GRANT = 1L << 32;
    /** Code of a pool's borrower that is running. Like a grant, it keeps the memory and is no operation. */
    static final long BORROWER = GRANT;

    private static final long WATCHED = 1L << 60;
    private static final long RETIRED = 1L << 61;
    private static final long CLOSED = 1L << 62;
    private static final long OPERATIONS = GRANT - 1;
    private static final long USERS = WATCHED - 1;
    private static final AtomicLongFieldUpdater<RefCount> STATE =
            AtomicLongFieldUpdater.newUpdater(RefCount.class, "state");

    private volatile long state;

    // Guarded by this.
    private @Nullable Runnable onFree;
    private @Nullable Set<Runnable> revokers;
    private @Nullable VoidPromise idle;
    private boolean tainted;

    /** Takes what to run, once, when the memory is closed and unused. */
    RefCount(@Nullable Runnable onFree) {
        this.onFree = onFree;
    }

    boolean isClosed() {
        return (state & CLOSED) != 0;
    }

    /** Returns false if the memory is closed. */
    boolean acquire(long unit) {
        long current;
        do {
            current = state;
            if ((current & CLOSED) != 0) {
                return false;
            }
        } while (!STATE.compareAndSet(this, current, current + unit));
        return true;
    }

    void release(long unit) {
        long now = STATE.addAndGet(this, -unit);
        if (now > USERS && (now & OPERATIONS) == 0) {
            settle();
        }
    }

    synchronized boolean addGrant(Runnable revoker) {
        if (!acquire(GRANT)) {
            return false;
        }
        if (revokers == null) {
            revokers = new HashSet<>();
        }
        revokers.add(revoker);
        return true;
    }

    void removeGrant(Runnable revoker, boolean peerMayStillTouch) {
        synchronized (this) {
            requireNonNull(revokers).remove(revoker);
            tainted |= peerMayStillTouch;
        }
        release(GRANT);
    }

    /** Returns whether a peer that was cut off may still touch the memory. */
    synchronized boolean isTainted() {
        return tainted;
    }

    /** Refuses new users, and revokes the grants. */
    void close() {
        raise(CLOSED);
        revokeGrants();
        settle();
    }

    /** Closes as soon as there is no user. */
    void retire() {
        raise(RETIRED);
        settle();
    }

    private void revokeGrants() {
        List<Runnable> all;
        synchronized (this) {
            all = revokers == null ? List.of() : List.copyOf(revokers);
        }
        all.forEach(Runnable::run);
    }

    /** Completes when there is no operation. */
    Mono<Void> idle() {
        return Mono.defer(() -> {
            VoidPromise promise;
            synchronized (this) {
                if (idle == null) {
                    idle = new VoidPromise();
                    raise(WATCHED);
                }
                promise = idle;
            }
            settle();
            return MonoPromise.of(promise);
        });
    }

    private void raise(long flag) {
        STATE.getAndUpdate(this, current -> current | flag);
    }

    private void settle() {
        Runnable free = null;
        VoidPromise nowIdle = null;
        synchronized (this) {
            long now = STATE.updateAndGet(this, s -> (s & (RETIRED | USERS)) == RETIRED ? s | CLOSED : s);
            if ((now & (CLOSED | USERS)) == CLOSED) {
                free = onFree;
                onFree = null;
            }
            if ((now & OPERATIONS) == 0) {
                nowIdle = idle;
                idle = null;
                STATE.getAndUpdate(this, current -> current & ~WATCHED);
            }
        }
        if (free != null) {
            free.run();
        }
        if (nowIdle != null) {
            nowIdle.complete(null);
        }
    }
}
