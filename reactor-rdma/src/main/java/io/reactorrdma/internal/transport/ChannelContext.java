package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.CoalescedTask;
import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.loop.ScheduledTask;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The life of one channel, and its way to its event loop.
 *
 * <p>Whatever touches a channel comes in as a task or timer of this executor, as an operation, or from its transport.
 * Each of those is followed by a round of <em>progress</em>, in which every part does all that it can. So a part only
 * changes its state, and has nobody to wake.
 *
 * <p>Nothing is posted, and nothing is torn down, inside the call that asks for it: both are progress. So a subscriber
 * can do anything from inside a signal. Event loop only, unless a method says otherwise.
 */
public final class ChannelContext implements EventExecutor {
    @SuppressWarnings("StaticAssignmentOfThrowable") // made ahead, for when no other can be
    private static final RdmaException NO_HEAP = ChannelErrors.ofFullHeap();

    /** The transport's part. */
    public interface Driver {
        /** Does all that can be done now. An exception aborts the channel. */
        void progress();

        /** Returns whether all that arrived before a failure has been delivered. */
        boolean isDrained();

        /** Lets go of the peer, and then ends all operations. It must be safe to repeat, for when the heap runs out. */
        void tearDown();
    }

    private enum State {
        CONNECTING,
        CONNECTED,
        /** The peer is gone, or an operation failed. What arrived before that is still being delivered. */
        DRAINING,
        STOPPING,
        STOPPED
    }

    private final EventLoop loop;
    private final Transport transport;
    private final Driver driver;
    private final CoalescedTask progress;
    private final Set<Timer> timers = new HashSet<>(4);
    private State state = State.CONNECTING;
    private Address peer;
    private boolean inEvent;
    private boolean wasConnected;
    private boolean closedByUser;
    private boolean wasLost;
    private @Nullable RdmaException explainedLoss;
    private Runnable farewell = () -> {};

    /** Why it ends; set once, and read by any thread. */
    private volatile @Nullable RdmaException cause;

    /** The stream that submitted something last, unless an operation has been submitted since. */
    private volatile @Nullable Object newest;

    private final class Timer implements ScheduledTask, Runnable {
        private final Runnable action;
        private ScheduledTask pending = () -> {};

        Timer(Runnable action) {
            this.action = action;
        }

        @Override
        public void run() {
            timers.remove(this);
            enter(action);
        }

        @Override
        public void cancel() {
            timers.remove(this);
            pending.cancel();
        }
    }

    public ChannelContext(EventLoop loop, Transport transport, Address peer, Driver driver) {
        this.loop = loop;
        this.transport = transport;
        this.peer = peer;
        this.driver = driver;
        progress = loop.coalesce(this::progress);
    }

    /** For the ways in: a transport's events, and what queues work. The round comes before the loop next posts. */
    public void scheduleProgress() {
        if (!inEvent) {
            progress.schedule();
        }
    }

    /**
     * For an event of the transport that the loop itself has called it for: runs it, and then the round of progress,
     * with no task in between.
     */
    public void handle(Runnable event) {
        inEvent = true;
        enter(event);
        inEvent = false;
        progress();
    }

    private void enter(Runnable action) {
        scheduleProgress();
        try {
            action.run();
        } catch (Throwable e) {
            abortOn(e);
        }
    }

    private void progress() {
        switch (state) {
            case CONNECTING, CONNECTED -> {
                try {
                    driver.progress();
                } catch (Throwable e) {
                    abortOn(e);
                }
            }
            case DRAINING -> {
                state = driver.isDrained() ? State.STOPPING : State.DRAINING;
                scheduleProgress();
            }
            case STOPPING -> {
                timers.forEach(timer -> timer.pending.cancel());
                timers.clear();
                state = State.STOPPED;
                driver.tearDown();
            }
            case STOPPED -> {}
        }
    }

    @Override
    public boolean execute(Runnable action) {
        return loop.execute(() -> enter(action));
    }

    @Override
    public void executeInOrder(Runnable action) {
        loop.executeInOrder(() -> enter(action));
    }

    @Override
    public CoalescedTask coalesce(Runnable action) {
        return loop.coalesce(() -> enter(action));
    }

    /** A channel's timers end with it. */
    @Override
    public ScheduledTask schedule(Duration delay, Runnable action) {
        return start(action, timer -> loop.schedule(delay, timer));
    }

    @Override
    public ScheduledTask scheduleOnBeat(Duration period, Runnable action) {
        return start(action, timer -> loop.scheduleOnBeat(period, timer));
    }

    private Timer start(Runnable action, Function<Runnable, ScheduledTask> scheduler) {
        Timer timer = new Timer(action);
        if (state != State.STOPPED) {
            timers.add(timer);
            timer.pending = scheduler.apply(timer);
        }
        return timer;
    }

    @Override
    public long nanoTime() {
        return loop.nanoTime();
    }

    @Override
    public boolean inEventLoop() {
        return loop.inEventLoop();
    }

    @Override
    public boolean hasEnded() {
        return loop.hasEnded();
    }

    @Override
    public boolean isBlocked() {
        return loop.isBlocked();
    }

    @Override
    public void warn(String line) {
        loop.warn(line);
    }

    /** Returns the loop itself, for operations and for users' tasks. Any thread. */
    public EventLoop loop() {
        return loop;
    }

    /**
     * Notes that a stream is about to submit something to the loop; or, with null, that something else has been. A
     * stream may add to what it has submitted only while it is the newest, or its message would overtake. Any thread.
     */
    public void setNewest(@Nullable Object stream) {
        if (newest != stream) {
            newest = stream;
        }
    }

    /** Any thread. */
    public boolean isNewest(Object stream) {
        return newest == stream;
    }

    public void onConnected() {
        state = State.CONNECTED;
        wasConnected = true;
        scheduleProgress();
    }

    /** Ends the channel as its user wished. {@code how} completes the sentence "The connection to the peer ...". */
    public void close(String how) {
        closedByUser |= cause == null;
        leave(ChannelErrors.ended(peer, how));
    }

    /** Sets what tells the peer of a {@link #leave}. */
    public void setFarewell(Runnable action) {
        farewell = action;
    }

    /** Like {@link #abort}, for a task or a timer. No frame is half written then, so the peer can be told. */
    public void leave(RdmaException why) {
        try {
            if (cause == null && state == State.CONNECTED) {
                cause = why;
                farewell.run();
            }
        } finally {
            abort(why);
        }
    }

    /** Disconnects, and fails every operation. Only the first cause counts. */
    public void abort(RdmaException why) {
        end(why, State.STOPPING);
    }

    /** Like {@link #abort}, once what has arrived has been delivered. */
    public void drainThenAbort(RdmaException why) {
        wasLost |= cause == null;
        end(explainedLoss == null ? why : explainedLoss, State.DRAINING);
    }

    /** Sets the cause for when the transport finds the peer gone, which has said why it goes. */
    public void explainLoss(RdmaException why) {
        explainedLoss = why;
    }

    private void end(RdmaException why, State next) {
        if (!isStopping()) {
            if (cause == null) {
                cause = why;
            }
            state = next;
            scheduleProgress();
        }
    }

    /** Aborts for whatever was thrown in the middle of this channel's work. It never throws. */
    public void abortOn(Throwable thrown) {
        RdmaException why;
        try {
            why = ChannelErrors.ofThrown(peer, thrown);
        } catch (Throwable again) {
            why = NO_HEAP;
        }
        abort(why);
    }

    /** A subscriber has thrown, and so will never hear how it ends. Any thread. */
    public void abortForSubscriber(Throwable thrown) {
        if (inEventLoop() && isUsable()) {
            abortOn(thrown);
        } else if (!isUsable() || !loop.execute(() -> abortOn(thrown))) {
            SafeRunner.report(thrown);
        }
    }

    /** The heap ran out in the middle of work that may have been this channel's. */
    public void onHeapExhausted() {
        if (state == State.STOPPED) {
            driver.tearDown();
        } else {
            abort(NO_HEAP);
            scheduleProgress();
        }
    }

    /** Returns whether it delivers nothing more. */
    public boolean isStopping() {
        return state == State.STOPPING || state == State.STOPPED;
    }

    /** Returns whether it has no cause to end. Any thread. */
    public boolean isUsable() {
        return cause == null;
    }

    public boolean isConnected() {
        return state == State.CONNECTED;
    }

    public boolean wasConnected() {
        return wasConnected;
    }

    /** Returns whether {@link #close} ended it, and not a failure. */
    public boolean wasClosedByUser() {
        return closedByUser;
    }

    /** Returns whether its transport ended it. */
    public boolean wasLost() {
        return wasLost;
    }

    /** Throws if it has ended or is ending. Any thread. */
    public void checkAlive() {
        if (cause != null) {
            throw closedError(RdmaException.Outcome.NOT_PERFORMED);
        }
    }

    /** Returns why it ends, once it does. Any thread. */
    public RdmaException cause() {
        return requireNonNull(cause);
    }

    /** Returns the failure of an operation that the end has caught. Any thread. */
    public RdmaException closedError(RdmaException.Outcome outcome) {
        return new ConnectionClosedException(String.valueOf(cause().getMessage()), outcome, cause);
    }

    /** For names and meters. Any thread. */
    public Transport transport() {
        return transport;
    }

    public Address peer() {
        return peer;
    }

    public void setPeer(Address address) {
        peer = address;
    }
}
