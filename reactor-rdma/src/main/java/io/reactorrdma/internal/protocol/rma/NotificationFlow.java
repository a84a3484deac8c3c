package io.reactorrdma.internal.protocol.rma;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.Inbound;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.StallCounter;
import org.jspecify.annotations.Nullable;

/** The immediates of writes, in both directions, and their credits, which are apart from those of messages. */
public final class NotificationFlow implements Inbound.Listener<Integer> {
    /** How many we hold for want of demand: at first, and once the budget has room. */
    public static final int FIRST_LIMIT = 32;

    static final int LIMIT = 1024;

    /** What one takes of the heap. */
    public static final int COST = 20;

    private final ControlQueue control;
    private final Inbound<Integer> inbound;
    private final StallCounter stall;
    private final MemoryBudget.Account account;
    private int limit = FIRST_LIMIT;
    private int credits = FIRST_LIMIT;
    private int unreturned;
    private int consumed;
    private boolean ended;
    private boolean anyCame;

    public NotificationFlow(
            Channel channel,
            ControlQueue control,
            MemoryBudget.Account account,
            OperationQueue oneSided,
            Inbound<Integer> inbound) {
        this.control = control;
        this.account = account;
        this.inbound = inbound;
        ChannelContext context = channel.context();
        stall = new StallCounter(
                context,
                channel.counters(),
                Counters.Credit.NOTIFICATIONS,
                () -> !oneSided.isAllPosted(),
                () -> StallCounter.warn(context, "A write with immediate", "take its notifications()."));
        inbound.setListener(this);
    }

    public boolean hasReceived() {
        return anyCame;
    }

    boolean hasCredit() {
        return stall.unless(credits > 0);
    }

    void takeCredit() {
        credits--;
    }

    public void onCredits(long count) {
        require(count > 0 && count <= LIMIT - credits, "it returned notification credits that it never had");
        credits += (int) count;
    }

    public void onArrived(int immediate) {
        require(++unreturned <= limit && !ended, "it sent a notification that it had no credit for");
        if (limit < LIMIT && account.tryTake(MemoryBudget.Use.BUFFERS, (long) (LIMIT - limit) * COST)) {
            control.addLong(Frames.NOTIFICATION_CREDIT, LIMIT - limit);
            limit = LIMIT;
        }
        anyCame = true;
        Integer value = immediate;
        if (inbound.tryEmit(value)) {
            consumed++;
        } else {
            inbound.enqueue(value);
        }
        returnIfDue();
    }

    @Override
    public void onConsumed(Integer immediate) {
        consumed++;
        returnIfDue();
    }

    private void returnIfDue() {
        if (consumed >= limit / 4 || (consumed > 0 && unreturned == limit)) {
            control.addLong(Frames.NOTIFICATION_CREDIT, consumed);
            unreturned -= consumed;
            consumed = 0;
        }
    }

    public void end(@Nullable RdmaException error) {
        ended = true;
        inbound.end(error);
    }
}
