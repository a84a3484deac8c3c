package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Counts each time that a sender runs out of one kind of credit, and warns once if it stays so. */
public final class StallCounter {
    /** How long something waits for the peer's application before the log says so. */
    public static final Duration PATIENCE = Duration.ofSeconds(5);

    private final ChannelContext context;
    private final Counters counters;
    private final Counters.Credit credit;
    private final BooleanSupplier anyWaits;

    /** Null once it has run, and for credit that comes back whatever an application does. */
    private @Nullable Runnable warning;

    private boolean watching;
    private boolean stalled;
    private boolean stalledAnew;

    public StallCounter(
            ChannelContext context,
            Counters counters,
            Counters.Credit credit,
            BooleanSupplier anyWaits,
            @Nullable Runnable warning) {
        this.context = context;
        this.counters = counters;
        this.credit = credit;
        this.anyWaits = anyWaits;
        this.warning = warning;
    }

    /** Logs that something has waited long for the peer to do {@code what}. */
    public static void warn(ChannelContext context, String waiter, String what) {
        context.warn(waiter + " has waited " + PATIENCE.toSeconds() + " s for " + context.peer() + " to " + what);
    }

    /** Notes whether there is credit, and returns that. */
    public boolean unless(boolean hasCredit) {
        if (!hasCredit && !stalled) {
            counters.countStall(credit);
            stalledAnew = true;
            watch();
        }
        stalled = !hasCredit;
        return hasCredit;
    }

    private void watch() {
        if (!watching && warning != null) {
            watching = true;
            stalledAnew = false;
            context.schedule(PATIENCE, this::check);
        }
    }

    private void check() {
        watching = false;
        stalled &= anyWaits.getAsBoolean();
        if (stalled && stalledAnew) {
            watch();
        } else if (stalled) {
            requireNonNull(warning).run();
            warning = null;
        }
    }
}
