package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Timers;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Counts each time that a sender runs out of one kind of credit, and warns once if it stays so. */
final class Stall {
    /** How long something waits for the peer's application before the log says so. */
    static final Duration PATIENCE = Duration.ofSeconds(5);

    private static final Logger LOG = Loggers.getLogger(Connections.class);

    private final Link link;
    private final Counters.Credit credit;
    private final BooleanSupplier anyWaits;
    private Timers.@Nullable Timer timer;
    private boolean stalled;
    private boolean moved;
    private boolean warned;

    Stall(Link link, Counters.Credit credit, BooleanSupplier anyWaits) {
        this.link = link;
        this.credit = credit;
        this.anyWaits = anyWaits;
        warned = credit == Counters.Credit.BUFFERS; // Those come back whatever an application does.
    }

    /** Notes whether there is credit, and returns that. */
    boolean unless(boolean hasCredit) {
        if (!hasCredit && !stalled) {
            link.counters().countStall(credit);
            moved = true;
            watch();
        }
        stalled = !hasCredit;
        return hasCredit;
    }

    private void watch() {
        if (timer == null && !warned && link.isUsable()) {
            moved = false;
            timer = link.poller().timers().after(PATIENCE, this::check);
        }
    }

    private void check() {
        timer = null;
        stalled &= anyWaits.getAsBoolean();
        if (stalled && moved) {
            watch();
        } else if (stalled) {
            warned = true;
            warn(
                    link,
                    credit == Counters.Credit.WINDOW ? "A message" : "A write with immediate",
                    credit == Counters.Credit.WINDOW
                            ? "make room. It is not receiving, or has used up its"
                                    + " memoryBudget. If it replies to what it gets,"
                                    + " subscribe to receive() here before you send."
                            : "take its notifications().");
        }
    }

    /** Logs that something has waited long for the peer to do {@code what}. */
    static void warn(Link link, String waiter, String what) {
        link.poller()
                .warnings()
                .log(
                        LOG::warn,
                        waiter + " has waited " + PATIENCE.toSeconds() + " s for " + link.peer() + " to " + what);
    }

    void close() {
        if (timer != null) {
            timer.cancel();
        }
    }
}
