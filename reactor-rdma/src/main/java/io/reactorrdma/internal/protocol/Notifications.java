package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.reactive.Outlet;
import io.reactorrdma.internal.wire.Frames;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/** The immediates of writes, in both directions, and their credits, which are apart from those of messages. */
final class Notifications implements Outlet.Feeder<Integer> {
    /** How many we hold for want of demand: at first, and once the budget has room. */
    static final int FIRST_LIMIT = 32;

    static final int LIMIT = 1024;

    /** What one takes of the heap. */
    static final int COST = 20;

    private final Link link;
    private final ControlQueue control;
    private final Outlet<Integer> outlet;
    private final Stall stall;
    private final MemoryBudget.Account account;
    private int limit = FIRST_LIMIT;
    private int credits = FIRST_LIMIT;
    private int unreturned;
    private int consumed;
    private boolean ended;
    private boolean anyCame;

    Notifications(Link link, ControlQueue control, MemoryBudget.Account account) {
        this.link = link;
        this.control = control;
        this.account = account;
        stall = new Stall(
                link,
                Counters.Credit.NOTIFICATIONS,
                () -> !link.backlogs().ordered().isAllPosted());
        outlet = new Outlet<>(link.poller(), "notifications()", this);
    }

    Flux<Integer> flux() {
        return outlet.flux(Function::identity);
    }

    Outlet<?> outlet() {
        return outlet;
    }

    boolean hasReceived() {
        return anyCame;
    }

    boolean hasCredit() {
        return stall.unless(credits > 0);
    }

    void takeCredit() {
        credits--;
    }

    void onCredits(long count) {
        Frames.require(count > 0 && count <= LIMIT - credits, "it returned notification credits that it never had");
        credits += (int) count;
    }

    void onArrived(int immediate) {
        Frames.require(++unreturned <= limit && !ended, "it sent a notification that it had no credit for");
        if (limit < LIMIT && account.tryTake(MemoryBudget.Use.BUFFERS, (long) (LIMIT - limit) * COST)) {
            control.addLong(Frames.NOTIFICATION_CREDIT, LIMIT - limit);
            limit = LIMIT;
        }
        anyCame = true;
        Integer value = immediate;
        if (outlet.tryEmit(value)) {
            consumed++;
        } else {
            outlet.enqueue(value);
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

    void end(@Nullable RdmaException error) {
        ended = true;
        outlet.end(error);
    }

    void close(RdmaException cause) {
        stall.close();
        end(cause);
    }

    @Override
    public void onSubscriberThrew(Throwable thrown) {
        link.abortForSubscriber(thrown);
    }
}
