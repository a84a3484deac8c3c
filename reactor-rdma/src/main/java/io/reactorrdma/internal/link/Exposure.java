package io.reactorrdma.internal.link;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.memory.Loans;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A slice that a link's peer may reach: the hold on its memory, and the windows over it, if it has any. Poller only.
 *
 * <p>A device limits the length of a window, so there may be several. Window {@code i} starts at offset
 * {@code i * windowBytes - misalignment}, which keeps every aligned word within one.
 */
public final class Exposure {
    private final Link link;
    private final RegionSlice slice;
    private final int rights;
    private final long windowBytes;
    private final long[] windows;
    private final Runnable revoker;
    private final Consumer<@Nullable RdmaException> onEnd;
    private boolean ended;

    /**
     * Holds the memory.
     *
     * @param rights bits of {@link Rights} for the windows; 0 for no windows
     * @param onMemoryClosed runs on the poller when the owner closes the memory
     * @param onEnd runs when no byte is touched any more, or with why that is not certain
     */
    public Exposure(
            Link link,
            RegionSlice slice,
            int rights,
            Runnable onMemoryClosed,
            Consumer<@Nullable RdmaException> onEnd) {
        link.checkAlive();
        this.link = link;
        this.slice = slice;
        this.rights = rights;
        this.onEnd = onEnd;
        windowBytes = link.queues().maxWindow();
        boolean none = rights == 0 || slice.length() == 0;
        windows = new long[none ? 0 : Math.toIntExact((slice.length() - 1 + misalignment()) / windowBytes + 1)];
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
        return windows.length > 0;
    }

    public int windowCount() {
        return windows.length;
    }

    public long address(int window) {
        return Natives.windowAddress(windows[window]);
    }

    public long key(int window) {
        return Natives.windowKey(windows[window]);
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

    private void openWindows(long registration) {
        for (int i = 0; i < windows.length; i++) {
            long from = Math.max(0, i * windowBytes - misalignment());
            long to = i == windows.length - 1 ? slice.length() : (i + 1) * windowBytes - misalignment();
            windows[i] = Errno.check(
                    Natives.windowOpen(
                            link.queues().endpoint(), registration, slice.address() + from, to - from, rights),
                    "create a memory window");
        }
    }

    private void closeWindowsAndEnd() {
        if (!ended) {
            Arrays.stream(windows)
                    .filter(window -> window != 0)
                    .forEach(window -> Natives.windowClose(link.queues().endpoint(), window));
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
        boolean unsafe = !fenced && windows.length > 0;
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

    /** Posts a bind or an invalidate for each window. */
    private final class EachWindow extends Operation {
        private final Verb verb;
        private final Consumer<@Nullable Throwable> done;
        private int next;

        EachWindow(Verb verb, Consumer<@Nullable Throwable> done) {
            this.verb = verb;
            this.done = done;
        }

        @Override
        protected boolean advance() {
            Queues queues = link.queues();
            if (windows.length > 0 && windows[0] == 0) {
                long registration = queues.registration(slice.memory());
                if (registration == 0) {
                    return false;
                }
                openWindows(registration);
            }
            for (; next < windows.length && queues.admits(Effect.NONE); next++) {
                queues.post(this, verb, Effect.NONE, 0, null);
                queues.work().operands(windows[next], 0);
            }
            return next == windows.length;
        }

        @Override
        protected void onEnd(@Nullable Throwable error) {
            if (error == null) {
                link.counters().count(verb, windows.length > 0 ? Counters.Method.NATIVE : Counters.Method.SUPPLIED, 0);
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
