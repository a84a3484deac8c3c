package io.reactorrdma.internal.link;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.memory.Loans;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * A slice that a link's peer may reach: the hold on its memory, and the windows over it, if it has any. Poller only.
 *
 * <p>A device limits the length of a window, so there may be several. Window {@code i} starts at offset
 * {@code i * windowBytes - misalignment}, which keeps every aligned word within one.
 */
public final class Exposure {
    private static final Logger LOG = Loggers.getLogger(Exposure.class);

    private final Link link;
    private final RegionSlice slice;

    private final long windowBytes;
    private final boolean optional;
    private final Runnable revoker;
    private final Consumer<@Nullable RdmaException> onEnd;
    private @Nullable Keys keys;
    private int windowCount;
    private boolean ended;

    /**
     * Holds the memory.
     *
     * @param rights bits of {@link Rights} for the windows; 0 for no windows
     * @param optional whether it may do without windows, where each link locks memory anew and that runs out
     * @param onMemoryClosed runs on the poller when the owner closes the memory
     * @param onEnd runs when no byte is touched any more, or with why that is not certain
     */
    public Exposure(
            Link link,
            RegionSlice slice,
            int rights,
            boolean optional,
            Runnable onMemoryClosed,
            Consumer<@Nullable RdmaException> onEnd) {
        link.checkAlive();
        this.link = link;
        this.slice = slice;
        this.optional = optional;
        this.onEnd = onEnd;
        windowBytes = link.queues().maxWindow();
        if (rights != 0 && slice.length() > 0) {
            windowCount = Math.toIntExact((slice.length() - 1 + misalignment()) / windowBytes + 1);
            List<Keys.Range> ranges =
                    IntStream.range(0, windowCount).mapToObj(this::range).toList();
            keys = link.queues().domain().isFork()
                    ? new RegisteredKeys(link, slice, ranges, rights)
                    : new WindowKeys(link.queues(), slice.memory(), ranges, rights);
        }
        revoker = () -> link.poller().execute(onMemoryClosed);
        Loans loans = slice.memory().loans();
        if (loans != null) {
            loans.add(this, new Loans.Loan(link.poller(), this::hasWindows, () -> {}, link::abort));
        }
        try {
            slice.addGrant(revoker);
        } catch (RdmaException e) {
            slice.endLoan(this);
            throw e;
        }
        link.exposures().add(this);
    }

    /** Returns how far the slice starts past a multiple of 8. */
    public int misalignment() {
        return (int) (slice.address() % Long.BYTES);
    }

    public long windowBytes() {
        return windowBytes;
    }

    private boolean hasWindows() {
        return windowCount > 0;
    }

    public int windowCount() {
        return windowCount;
    }

    public long address(int window) {
        return requireNonNull(keys).address(window);
    }

    public long key(int window) {
        return requireNonNull(keys).key(window);
    }

    /** Binds the windows. After a failure the exposure has ended. */
    public void bind(Consumer<@Nullable Throwable> done) {
        link.backlogs().control().append(new EachWindow(Verb.EXPOSE, done));
    }

    /** Invalidates the windows, which must be bound, and ends. */
    public void invalidate() {
        if (!ended && link.isUsable()) {
            link.backlogs().control().append(new EachWindow(Verb.REVOKE, error -> {}));
        }
    }

    private Keys.Range range(int window) {
        long from = Math.max(0, window * windowBytes - misalignment());
        long to = window == windowCount - 1 ? slice.length() : (window + 1) * windowBytes - misalignment();
        return new Keys.Range(slice.address() + from, to - from);
    }

    private boolean openKeys(Operation operation) {
        try {
            return keys == null || keys.open(operation);
        } catch (LimitException e) {
            if (!optional || !link.queues().domain().isFork()) {
                throw e;
            }
            link.poller()
                    .warnings()
                    .log(
                            LOG::warn,
                            "Our poller performs the reads and writes of " + link.peer() + " on one grant. "
                                    + e.getMessage());
            keys = null;
            windowCount = 0;
            return true;
        }
    }

    private void closeWindowsAndEnd() {
        if (!ended) {
            if (keys != null) {
                keys.close();
            }
            end(true);
        }
    }

    /** Lets go of the memory. The windows are closed already, by us or with the endpoint. */
    void end(boolean fenced) {
        if (ended) {
            return;
        }
        ended = true;
        link.exposures().remove(this);
        boolean unsafe = !fenced && hasWindows();
        slice.endLoan(this);
        slice.removeGrant(revoker, unsafe);
        onEnd.accept(
                unsafe
                        ? new RdmaTimeoutException(
                                "The peer at " + link.peer() + " is stopped in the middle of a copy, and will finish it"
                                        + " when it runs again. Close the region; do not reuse it.",
                                RdmaException.Outcome.UNKNOWN)
                        : null);
    }

    /** Makes the keys, or ends them. */
    private final class EachWindow extends Operation {
        private final Verb verb;
        private final Consumer<@Nullable Throwable> done;

        EachWindow(Verb verb, Consumer<@Nullable Throwable> done) {
            this.verb = verb;
            this.done = done;
        }

        @Override
        protected boolean advance() {
            return verb == Verb.EXPOSE ? openKeys(this) : keys == null || keys.invalidate(this);
        }

        @Override
        protected void onEnd(@Nullable Throwable error) {
            if (error == null) {
                link.counters().count(verb, hasWindows() ? Counters.Method.NATIVE : Counters.Method.SUPPLIED, 0);
            } else {
                link.counters().countError(verb);
            }
            if (error != null || verb == Verb.REVOKE) {
                closeWindowsAndEnd();
            }
            done.accept(error);
        }
    }
}
