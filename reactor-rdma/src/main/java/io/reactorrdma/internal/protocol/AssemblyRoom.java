package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.poller.Timers;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A connection's budget for what no window bounds: a long message that is being put together, one that then lost its
 * taker, and the replies of a stream that {@code receive()} feeds.
 */
final class AssemblyRoom {
    /** How long it may hold room, with nothing taken, while other connections wait for that. */
    private static final Duration PATIENCE = Duration.ofSeconds(15);

    private final Link link;
    private final MemoryBudget budget;
    private final MemoryBudget.Account account;
    private final Runnable onGranted;
    private MemoryBudget.@Nullable Claim claim;
    private Timers.@Nullable Timer timer;
    private int claimed;
    private boolean settled;
    private long kept;
    private long charged;
    private boolean wasInTheWay;

    AssemblyRoom(Link link, MemoryBudget.Account account, Runnable onGranted) {
        this.link = link;
        this.account = account;
        this.onGranted = () -> link.poller().execute(onGranted);
        budget = link.memories().budget();
    }

    /** Returns whether there is room for the message under way, and else waits in line for it. */
    boolean admits(int length) {
        if (claim == null && !settled) {
            claimed = length;
            claim = budget.claim(length, onGranted);
        }
        return !isWaiting();
    }

    boolean isWaiting() {
        return claim != null && !claim.isGranted();
    }

    /** Lets others have their turn. Room that was granted may be in use, and so stays counted. */
    void stepAside() {
        if (claim != null) {
            if (claim.handTo(account)) {
                settled = true;
                kept += claimed;
                charged += claimed;
                watch();
            }

            claim = null;
        }
    }

    /** The message is whole, or never will be. */
    void end() {
        stepAside();
        settled = false;
    }

    /** A message of this length has left our hands. It counts until {@link #onFlush}, as it may have become a reply. */
    void onGone(int length) {
        if (kept > 0) {
            kept -= Math.min(kept, length);
            link.wake();
        }
    }

    void onFlush(long replyBytes) {
        if (kept + replyBytes != charged) {
            charge(kept + replyBytes);
        }
    }

    private void charge(long bytes) {
        account.add(MemoryBudget.Use.ASSEMBLY, bytes - charged);
        wasInTheWay &= bytes >= charged;
        charged = bytes;
        watch();
    }

    private void watch() {
        if (timer == null && charged > 0 && link.isUsable()) {
            timer = link.poller().timers().after(PATIENCE, this::check);
        }
    }

    private void check() {
        timer = null;
        boolean inTheWay = charged >= BufferPool.LARGE && budget.hasWaiters();
        if (inTheWay && wasInTheWay) {
            link.abort(new LimitException(
                    "The connection to " + link.peer() + " was aborted: nobody took its " + charged
                            + " bytes of long messages or replies, while others"
                            + " waited for that room. See that both ends receive, or raise memoryBudget.",
                    RdmaException.Outcome.UNKNOWN));
        }
        wasInTheWay = inTheWay;
        watch();
    }

    /** A message of which {@code unfinished} bytes were expected will never be whole. */
    void close(int unfinished) {
        end();
        onGone(unfinished);
        onFlush(0);
        if (timer != null) {
            timer.cancel();
        }
    }
}
