package io.reactorrdma.internal.protocol.flow;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.ChannelContext;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A connection's budget for what no receive window bounds: a long message that is being put together, one that then
 * lost its taker, and the replies of a stream that {@code receive()} feeds.
 */
public final class AssemblyBudget {
    /** How long it may hold room, with nothing taken, while other connections wait for that. */
    private static final Duration PATIENCE = Duration.ofSeconds(15);

    private final ChannelContext context;
    private final MemoryBudget budget;
    private final MemoryBudget.Account account;
    private final Runnable onGranted;
    private MemoryBudget.@Nullable Claim claim;
    private @Nullable ScheduledTask timer;
    private int claimed;
    private boolean settled;
    private long kept;
    private long charged;
    private boolean wasInTheWay;

    public AssemblyBudget(
            ChannelContext context, MemoryBudget budget, MemoryBudget.Account account, Runnable onGranted) {
        this.context = context;
        this.account = account;
        this.onGranted = () -> context.execute(onGranted);
        this.budget = budget;
    }

    /** Returns whether there is room for the message under way, and else waits in line for it. */
    public boolean admits(int length) {
        if (claim == null && !settled) {
            claimed = length;
            claim = budget.claim(length, onGranted);
        }
        return !isWaiting();
    }

    public boolean isWaiting() {
        return claim != null && !claim.isGranted();
    }

    /** Lets others have their turn. Room that was granted may be in use, and so stays counted. */
    public void stepAside() {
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
    public void end() {
        stepAside();
        settled = false;
    }

    /** Leaves the line for a message that will not come. Room that was granted meanwhile is given back. */
    public void withdraw() {
        long before = kept;
        end();
        kept = before;
    }

    /**
     * A message of this length has left our hands. It counts until {@link #progress}, as it may have become a reply.
     */
    public void onGone(int length) {
        if (kept > 0) {
            kept -= Math.min(kept, length);
        }
    }

    public void progress(long replyBytes) {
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
        if (timer == null && charged > 0) {
            timer = context.schedule(PATIENCE, this::check);
        }
    }

    private void check() {
        timer = null;
        boolean inTheWay = charged >= BufferPool.LARGE && budget.hasWaiters();
        if (inTheWay && wasInTheWay) {
            context.leave(new LimitException(
                    "The connection to " + context.peer() + " was aborted: nobody took its " + charged
                            + " bytes of long messages or replies, while others"
                            + " waited for that room. See that both ends receive, or raise memoryBudget.",
                    RdmaException.Outcome.UNKNOWN));
        }
        wasInTheWay = inTheWay;
        watch();
    }

    /** A message of which {@code unfinished} bytes were expected will never be whole. */
    public void close(int unfinished) {
        end();
        onGone(unfinished);
        progress(0);
    }
}
