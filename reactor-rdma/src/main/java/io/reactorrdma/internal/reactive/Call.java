package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Operation;
import io.reactorrdma.internal.memory.Loans;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.FullHeap;
import io.reactorrdma.internal.poller.Guard;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.poller.Task;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/**
 * One subscription to a {@code Mono}: an operation that tells its subscriber how it ended, exactly once.
 *
 * <p>A cancel takes effect on the cancelling thread, by a flag that the poller reads before it posts. Even a refusal
 * is signalled from the poller's task queue, so that {@code retry()} cannot trap the poller in a loop.
 */
public abstract class Call<T> extends Operation implements Subscription {
    private static final int REQUESTED = 1;
    private static final int CANCEL = 1 << 1;
    private static final int SETTLED = 1 << 2;

    @SuppressWarnings("rawtypes")
    private static final AtomicIntegerFieldUpdater<Call> STATE =
            AtomicIntegerFieldUpdater.newUpdater(Call.class, "state");

    private final CoreSubscriber<? super T> subscriber;
    private volatile int state;

    /** Published by the write of SETTLED. */
    private @Nullable T value;

    /** Whether {@link #start} has succeeded. A cancel that comes sooner is found just before it. */
    private boolean begun;

    protected Call(CoreSubscriber<? super T> subscriber) {
        this.subscriber = subscriber;
    }

    /** Returns a {@code Mono} that makes a call for each subscriber. */
    public static <T> Mono<T> mono(Function<CoreSubscriber<? super T>, Call<T>> factory) {
        return new Mono<T>() {
            @Override
            public void subscribe(CoreSubscriber<? super T> actual) {
                factory.apply(actual).subscribe();
            }
        };
    }

    public static RdmaException emptyBatch() {
        return new InvalidArgumentException(
                "This batch is empty. Each method of a batch returns a longer one, and leaves"
                        + " its own unchanged: call execute() on what the last one returns.");
    }

    protected abstract Poller poller();

    /** Returns the link that ends if the subscriber throws, since nobody can tell what is then left waiting on it. */
    protected @Nullable Link owner() {
        return null;
    }

    /** On the subscribing thread: checks arguments and pins memory. If it throws, it must hold nothing. */
    protected void prepare() {}

    /** On the poller: begins. It may throw, and then must have joined nothing. */
    protected abstract void start();

    /** Undoes {@link #prepare}, before the subscriber is told. Off the poller only if {@link #start} never ran. */
    protected void release() {}

    /** On the poller: the call has ended, and was not just cancelled. For counting. */
    protected void onOutcome(@Nullable Throwable error) {}

    /** On the poller: returns what to emit after success, if anything. */
    protected @Nullable T result() {
        return value;
    }

    /** Sets what {@link #result} returns by default. */
    protected final void setResult(T result) {
        value = result;
    }

    /** On the poller, some time after a cancel, unless the call has ended by then. */
    protected void onCancel() {
        if (!isStarted()) {
            stop(CANCELLED);
        }
    }

    /** On any thread: a result that the subscriber will never get. */
    protected void onDropped(T dropped) {}

    /** Returns the failure for a call whose poller has ended. */
    protected RdmaException endedError() {
        return new ConnectionClosedException(
                "The Rdma of this connection is disposed. Build a new one.", RdmaException.Outcome.NOT_PERFORMED, null);
    }

    /**
     * In {@link #start}: lets the owner of a wrapped buffer take a pinned slice away again, until {@link #giveBack}.
     */
    protected final void borrow(@Nullable RegionSlice slice) {
        Loans loans = slice == null ? null : slice.memory().loans();
        if (loans != null) {
            Runnable stop = () -> {
                if (!isPosted()) {
                    stop(asOwnFailure(Loans.recalled()));
                }
            };
            loans.add(this, new Loans.Loan(poller(), this::isOnDevice, stop, requireNonNull(owner())::abort));
        }
    }

    /** Unpins a slice, borrowed or not. */
    protected final void giveBack(RegionSlice slice) {
        slice.endLoan(this);
        slice.unpin();
    }

    protected final Context context() {
        return subscriber.currentContext();
    }

    /** Subscribes the subscriber, and returns whether the call went to the poller. */
    public final boolean subscribe() {
        subscriber.onSubscribe(this);
        if (isCancelled()) {
            return false;
        }
        try {
            prepare();
        } catch (RdmaException e) {
            refuse(e);
            return false;
        }
        return submit(Poller.MAX_QUEUED);
    }

    /** Hands a prepared call to the poller, and returns whether it took it. */
    protected final boolean submit(int limit) {
        if (poller().submit(this, limit)) {
            return true;
        }
        release();
        signalError(
                poller().hasEnded()
                        ? endedError()
                        : new LimitException(limit + " operations wait for the poller. Limit their concurrency, and"
                                + " see that no subscriber blocks it."));
        return false;
    }

    /** Succeeds, but not inside the subscription, where {@code repeat()} could trap the poller. */
    protected final void stopSoon() {
        if (!poller().execute(() -> stop(null))) {
            stop(null);
        }
    }

    private void refuse(RdmaException error) {
        Runnable signal = () -> {
            onOutcome(error);
            signalError(error);
        };
        if (!poller().offer(Task.of(signal), Poller.MAX_QUEUED)) {
            signalError(error);
        }
    }

    @Override
    protected final void run() {
        if (isCancelled()) {
            stop(CANCELLED);
            return;
        }
        try {
            start();
            begun = true;
        } catch (RdmaException e) {
            if (!poller().execute(() -> stop(e))) {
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
        Link link = owner();
        if (link == null) {
            Guard.report(thrown);
            Guard.run(this::drop); // A new connection or listener, which nobody may be left to end.
        } else {
            link.abortForSubscriber(thrown);
        }
    }

    private void drop() {
        if (value != null) {
            onDropped(value);
        }
    }

    @Override
    public final void request(long count) {
        if (Operators.validate(count) && raise(REQUESTED) == SETTLED) {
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
            poller().execute(this::cancelOnPoller);
        }
    }

    /** On the cancelling thread. */
    protected void onCancelling() {}

    private void cancelOnPoller() {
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
