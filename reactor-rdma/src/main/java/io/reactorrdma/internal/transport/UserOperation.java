package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.FullHeap;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.loop.Task;
import io.reactorrdma.internal.memory.LoanRegistry;
import io.reactorrdma.internal.memory.RegionSlice;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;

/**
 * An operation that tells a subscriber how it ended, exactly once. It is its own Reactive Streams subscription, so that
 * an operation costs one object.
 *
 * <p>A cancel takes effect on the cancelling thread, by a flag that the loop reads before it posts. Even a refusal is
 * signalled from the loop's task queue, so that {@code retry()} cannot trap the loop.
 */
public abstract class UserOperation<T> extends Operation implements Subscription {
    private static final int REQUESTED = 1;
    private static final int CANCEL = 1 << 1;
    private static final int SETTLED = 1 << 2;

    @SuppressWarnings("rawtypes")
    private static final AtomicIntegerFieldUpdater<UserOperation> STATE =
            AtomicIntegerFieldUpdater.newUpdater(UserOperation.class, "state");

    /** The subscriber of an operation whose sender learns of its end in another way, or not at all. */
    private static final Subscriber<Object> NOBODY = new Subscriber<>() {
        @Override
        public void onSubscribe(Subscription subscription) {}

        @Override
        public void onNext(Object value) {}

        @Override
        public void onError(Throwable error) {}

        @Override
        public void onComplete() {}
    };

    private Subscriber<? super T> subscriber = NOBODY;
    private volatile int state;

    /** Published by the write of SETTLED. */
    private @Nullable T value;

    /** Whether {@link #start} has succeeded. A cancel that comes sooner is found just before it. */
    private boolean begun;

    /**
     * Returns its channel, which ends if the subscriber throws, since nobody can tell what is then left waiting on it.
     */
    protected abstract @Nullable ChannelContext context();

    /** Returns what runs it, if that is a channel. */
    public final @Nullable EventExecutor channel() {
        return context();
    }

    /** An operation that has no channel overrides this. */
    protected EventLoop loop() {
        return requireNonNull(context()).loop();
    }

    private EventExecutor executor() {
        ChannelContext context = context();
        return context == null ? loop() : context;
    }

    /** On the subscribing thread: checks arguments and pins memory. If it throws, it must hold nothing. */
    protected void prepare() {}

    /** On the loop: begins. It may throw, and then must have joined nothing. */
    protected abstract void start();

    /** Undoes {@link #prepare}, before the subscriber is told. Off the loop only if {@link #start} never ran. */
    protected void release() {}

    /** On the loop: the operation has ended, and was not just cancelled. For counting. */
    protected void onOutcome(@Nullable Throwable error) {}

    /** On the loop: returns what to emit after success, if anything. */
    protected @Nullable T result() {
        return value;
    }

    /** Sets what {@link #result} returns by default. */
    protected final void setResult(T result) {
        value = result;
    }

    /** On the loop, some time after a cancel, unless the operation has ended by then. */
    protected void onCancel() {
        if (!isStarted()) {
            stop(CANCELLED);
        }
    }

    /** On any thread: a result that the subscriber will never get. */
    protected void onDropped(T dropped) {}

    /** Returns the failure for an operation whose loop has ended. */
    protected RdmaException endedError() {
        return new ConnectionClosedException(
                "The Rdma of this connection is disposed. Build a new one.", RdmaException.Outcome.NOT_PERFORMED, null);
    }

    /**
     * In {@link #start}: lets the owner of a wrapped buffer take a pinned slice away again, until {@link #giveBack}.
     */
    protected final void borrow(@Nullable RegionSlice slice) {
        LoanRegistry loans = slice == null ? null : slice.memory().loans();
        if (loans != null) {
            Runnable stop = () -> {
                if (!isPosted()) {
                    stop(asOwnFailure(LoanRegistry.recalled()));
                }
            };
            ChannelContext context = requireNonNull(context());
            loans.add(this, new LoanRegistry.Loan(context, this::isOnDevice, stop, context::abort));
        }
    }

    /** Unpins a slice, borrowed or not. */
    protected final void giveBack(RegionSlice slice) {
        slice.endLoan(this);
        slice.unpin();
    }

    /** Subscribes the one subscriber, and returns whether the operation went to the loop. Any thread. */
    public final boolean subscribe(Subscriber<? super T> actual) {
        subscriber = actual;
        actual.onSubscribe(this);
        return !isCancelled() && prepareAndSubmit();
    }

    /** Returns whether the operation went to the loop. Any thread. */
    public final boolean prepareAndSubmit() {
        try {
            prepare();
        } catch (RdmaException e) {
            refuse(e);
            return false;
        }
        return submit(EventLoop.MAX_QUEUED);
    }

    /** Hands a prepared operation to the loop, and returns whether it took it. */
    protected final boolean submit(int limit) {
        if (loop().submit(this, limit)) {
            ChannelContext context = context();
            if (context != null) {
                context.setNewest(null);
            }
            return true;
        }
        release();
        signalError(
                loop().hasEnded()
                        ? endedError()
                        : new LimitException(limit + " operations wait for the poller. Limit their concurrency, and"
                                + " see that no subscriber blocks it."));
        return false;
    }

    /** Succeeds, but not inside the subscription, where {@code repeat()} could trap the loop. */
    protected final void stopSoon() {
        if (!executor().execute(() -> stop(null))) {
            stop(null);
        }
    }

    private void refuse(RdmaException error) {
        Runnable signal = () -> {
            onOutcome(error);
            signalError(error);
        };
        if (!loop().offer(Task.of(signal), EventLoop.MAX_QUEUED)) {
            signalError(error);
        }
    }

    @Override
    protected final void run() {
        ChannelContext context = context();
        if (context != null) {
            context.scheduleProgress();
        }
        if (isCancelled()) {
            stop(CANCELLED);
            return;
        }
        try {
            start();
            begun = true;
        } catch (RdmaException e) {
            if (!executor().execute(() -> stop(e))) {
                stop(e);
            }
        } catch (Throwable e) {
            FullHeap.awaitRoomAfter(e);
            stop(e);
            throw e;
        }
    }

    @Override
    protected final void onEnd(@Nullable Throwable error) {
        try {
            settle(error);
        } catch (Throwable e) {
            FullHeap.awaitRoomAfter(e);
            signalError(e);
            throw e;
        }
    }

    @SuppressWarnings("ReferenceEquality") // a sentinel
    private void settle(@Nullable Throwable error) {
        release();
        if (error == CANCELLED) {
            raise(SETTLED);
            return;
        }
        onOutcome(error);
        if (error != null) {
            signalError(error);
            return;
        }
        T result = result();
        value = result;
        int before = raise(result == null ? SETTLED | REQUESTED : SETTLED);
        if ((before & CANCEL) != 0) {
            drop();
        } else if (result == null || (before & REQUESTED) != 0) {
            emit();
        }
    }

    private void signalError(Throwable error) {
        if ((raise(SETTLED | REQUESTED) & (CANCEL | SETTLED)) == 0) {
            try {
                subscriber.onError(error);
            } catch (Throwable e) {
                onSubscriberThrew(e);
            }
        }
    }

    private void emit() {
        try {
            if (value != null) {
                subscriber.onNext(value);
            }
            subscriber.onComplete();
        } catch (Throwable e) {
            onSubscriberThrew(e);
        }
    }

    private void onSubscriberThrew(Throwable thrown) {
        ChannelContext context = context();
        if (context == null) {
            SafeRunner.report(thrown);
            SafeRunner.run(this::drop); // A new connection or listener, which nobody may be left to end.
        } else {
            context.abortForSubscriber(thrown);
        }
    }

    private void drop() {
        if (value != null) {
            onDropped(value);
        }
    }

    @Override
    public final void request(long count) {
        if (count <= 0) {
            SafeRunner.report(new IllegalArgumentException(
                    "Rule 3.9 of Reactive Streams: a request must be positive, not " + count));
        } else if (raise(REQUESTED) == SETTLED) {
            emit();
        }
    }

    @Override
    public final void cancel() {
        int before = raise(CANCEL);
        if (before == SETTLED) {
            drop();
        } else if ((before & (CANCEL | SETTLED)) == 0) {
            onCancelling();
            executor().execute(this::cancelOnLoop);
        }
    }

    /** On the cancelling thread. */
    protected void onCancelling() {}

    private void cancelOnLoop() {
        if (begun && !hasEnded()) {
            onCancel();
        }
    }

    @Override
    public boolean isCancelled() {
        return (state & CANCEL) != 0;
    }

    private int raise(int bits) {
        int before;
        do {
            before = state;
        } while (!STATE.compareAndSet(this, before, before | bits));
        return before;
    }
}
