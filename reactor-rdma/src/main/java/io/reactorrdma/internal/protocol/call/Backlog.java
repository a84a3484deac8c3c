package io.reactorrdma.internal.protocol.call;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.ChannelContext;
import java.time.Duration;

/**
 * The heap that a responder holds for its peer: requests, until they are answered, and replies, until they have
 * gone. Event loop only.
 */
final class Backlog {
    /** Up to this much is not counted, so that short calls take no lock. */
    private static final int FREE = 16 << 10;
    /** Nothing tells when other connections make room. */
    private static final Duration LOOK_AGAIN = Duration.ofMillis(50);
    /** How long a peer may take no reply while its backlog is full. */
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final ChannelContext context;
    private final BodyWriter writer;
    private final MemoryBudget budget;
    private final MemoryBudget.Account account;
    private long held;
    private long charged;
    /** The longest that was added, since little was held. */
    private int longest;

    private int replies;
    private boolean isLooking;
    private long writtenBefore;
    private long stalledNanos;

    Backlog(ChannelContext context, BodyWriter writer, MemoryBudget budget, MemoryBudget.Account account) {
        this.context = context;
        this.writer = writer;
        this.budget = budget;
        this.account = account;
    }

    /** Or takes away, if negative. */
    void add(int bytes) {
        held += bytes;
        longest = held <= FREE ? 0 : Math.max(longest, bytes);
    }

    /** Counts one more, or one fewer, of the replies that wait for the peer. */
    void countReply(int change) {
        replies += change;
    }

    /** Returns whether to take no more requests for now. One long reply is no cause, or it would hold up short ones. */
    boolean isFull() {
        return held - longest > FREE && waitsIf(isOverShare(held - longest));
    }

    /** Returns whether a request of this length may come without an offer. */
    boolean takesUnasked(int length) {
        return length <= FREE || !isOverShare(Long.MAX_VALUE);
    }

    /** Returns whether one more request that was offered may come. */
    boolean takesOffered() {
        return held <= FREE || !waitsIf(isOverShare(held));
    }

    private boolean isOverShare(long bytes) {
        settle();
        return budget.isOverShare(bytes);
    }

    private boolean waitsIf(boolean isFull) {
        if (isFull && !isLooking) {
            isLooking = true;
            context.schedule(LOOK_AGAIN, this::lookAgain);
        }
        return isFull;
    }

    private void lookAgain() {
        isLooking = false;
        stalledNanos = replies > 0 && writer.written() == writtenBefore ? stalledNanos + LOOK_AGAIN.toNanos() : 0;
        writtenBefore = writer.written();
        if (stalledNanos >= PATIENCE.toNanos()) {
            context.leave(new LimitException(
                    "The connection to " + context.peer() + " was aborted: it took none" + " of its replies for "
                            + PATIENCE.toSeconds() + " s, while the budget was full. See that its poller"
                            + " is not blocked, or raise memoryBudget.",
                    RdmaException.Outcome.UNKNOWN));
        }
    }

    /** Brings the budget up to date. */
    void settle() {
        long due = held > FREE ? held : 0;
        if (due != charged) {
            account.add(MemoryBudget.Use.WINDOWS, due - charged);
            budget.countBacklog(Long.signum(due) - Long.signum(charged));
            charged = due;
        }
    }
}
