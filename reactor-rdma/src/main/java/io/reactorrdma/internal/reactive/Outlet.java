package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.poller.Deferred;
import io.reactorrdma.internal.poller.FullHeap;
import io.reactorrdma.internal.poller.Guard;
import io.reactorrdma.internal.poller.Poller;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * A {@code Flux} of what arrives on a poller, for one subscriber at a time. What nobody wants yet waits here, bounded
 * by the credits of whoever feeds it. It outlives its poller, so that a stream that ended well can be read to its end.
 *
 * <p>Subscribing, requesting and cancelling happen on any thread; the rest on the poller.
 */
public final class Outlet<E> {
    /** What an outlet tells its feeder, on the poller, until it has ended. */
    public interface Feeder<E> {
        /** An element that waited has been emitted, or its mapper has thrown. */
        default void onConsumed(E element) {}

        /** The subscriber or its demand has changed. */
        default void onDemand() {}

        /** A subscriber has thrown, and cannot be told of it: it had cancelled, or it was in its last signal. */
        default void onSubscriberThrew(Throwable thrown) {
            Guard.report(thrown);
        }
    }

    private static final class Former extends WeakReference<CoreSubscriber<?>> {
        final boolean cancelled;

        Former(CoreSubscriber<?> subscriber, boolean cancelled) {
            super(subscriber);
            this.cancelled = cancelled;
        }
    }

    private static final int MAX_PER_DRAIN = 4096;

    private final Poller poller;
    private final String name;
    private final Feeder<E> feeder;
    private final ArrayDeque<E> waiting = new ArrayDeque<>();
    private final AtomicReference<@Nullable Tap<?>> tap = new AtomicReference<>();
    private final AtomicBoolean drainQueued = new AtomicBoolean();
    private final AtomicInteger draining = new AtomicInteger();
    private final Deferred deferredDrain;

    /** The last subscriber that had elements. Work of its own keeps it reachable. */
    private volatile @Nullable Former former;

    private boolean ended;
    private @Nullable Throwable failure;

    public Outlet(Poller poller, String name, Feeder<E> feeder) {
        this.poller = poller;
        this.name = name;
        this.feeder = feeder;
        deferredDrain = new Deferred(poller, this::drain);
    }

    /** Returns a flux that emits what a new mapper, one for each subscriber, makes of each element. */
    public <T> Flux<T> flux(Supplier<Function<E, T>> mappers) {
        return new Flux<T>() {
            @Override
            public void subscribe(CoreSubscriber<? super T> subscriber) {
                Tap<T> next = new Tap<>(subscriber, mappers.get());
                if (!tap.compareAndSet(null, next)) {
                    Operators.error(
                            subscriber,
                            new InvalidStateException(name + " has a subscriber already. Cancel that one first, or"
                                    + " share one subscription with publish() or share()."));
                    return;
                }
                subscriber.onSubscribe(next);
                next.live = true;
                scheduleDrain();
            }
        };
    }

    /** Returns the current subscriber's mapper, if there is one. */
    public @Nullable Function<E, ?> mapper() {
        Tap<?> current = tap.get();
        return current == null ? null : current.mapper;
    }

    /** Returns the current subscriber's context, or an empty one. */
    public ContextView context() {
        Tap<?> current = tap.get();
        return current == null ? Context.empty() : current.context;
    }

    /**
     * Returns whether a subscriber has had elements, and has not finished or has operators that have not. Unless the
     * end will come, one that only waits for more does not count.
     */
    public boolean isSubscriberAtWork(boolean endWillCome) {
        Tap<?> current = tap.get();
        // With no demand left, it is most likely busy with what it has.
        if (current != null
                && current.emitted > 0
                && (endWillCome || demand() <= 0 || Downstream.holdsWork(current.subscriber))) {
            return true;
        }
        Former last = former;
        CoreSubscriber<?> subscriber = last == null ? null : last.get();
        return subscriber != null && Downstream.isAtWork(subscriber, requireNonNull(last).cancelled);
    }

    /**
     * A subscriber waits for the connection to end. If that is the rest of the last one's stream, that has finished.
     */
    public void onWaiting(Object waiter) {
        Former last = former;
        CoreSubscriber<?> subscriber = last == null ? null : last.get();
        if (subscriber != null && Downstream.lastOf(subscriber) == Downstream.lastOf(waiter)) {
            former = null;
        }
    }

    /** Returns the demand that is left, or missing, after the elements that wait. */
    public long demand() {
        Tap<?> current = tap.get();
        return (current == null || !current.live ? 0 : current.requested.get() - current.emitted) - waiting.size();
    }

    public int waiting() {
        return waiting.size();
    }

    /** Returns whether {@link #tryEmit} would emit now. */
    public boolean isReady() {
        return waiting.isEmpty() && demand() > 0;
    }

    /** Emits an element if that is wanted now, and then does not keep it. Returns whether it is consumed. */
    public boolean tryEmit(E element) {
        Tap<?> current = tap.get();
        return current != null && waiting.isEmpty() && current.tryEmit(element);
    }

    /** Keeps an element that {@link #tryEmit} did not emit. */
    public void enqueue(E element) {
        waiting.add(element);
    }

    /** Ends the stream, well or with an error, after all that waits. */
    public void end(@Nullable Throwable error) {
        if (!ended) {
            ended = true;
            failure = error;
        }
        drain();
    }

    private void scheduleDrain() {
        if (poller.isCurrent() && !poller.hasEnded()) {
            deferredDrain.schedule();
        } else if (!drainQueued.getAndSet(true) && !poller.execute(this::queuedDrain)) {
            queuedDrain();
        }
    }

    private void queuedDrain() {
        drainQueued.set(false);
        drain();
    }

    /** The counter matters only after the poller has ended, when subscribers' own threads come here. */
    private void drain() {
        if (draining.getAndIncrement() != 0) {
            return;
        }
        try {
            do {
                draining.set(1);
                emitWaiting();
            } while (draining.decrementAndGet() != 0);
        } catch (Throwable e) {
            draining.set(0);
            throw e;
        }
    }

    private void emitWaiting() {
        Tap<?> current = tap.get();
        for (int count = 1;
                current != null && current == tap.get() && !waiting.isEmpty() && current.tryEmit(waiting.element());
                count++) {
            E element = waiting.remove();
            if (!ended) {
                feeder.onConsumed(element);
            }
            if (count == MAX_PER_DRAIN) {
                scheduleDrain();
                return;
            }
        }
        if (!ended) {
            feeder.onDemand();
        } else if (current != null && current.live && waiting.isEmpty()) {
            current.terminate(failure);
        }
    }

    private final class Tap<T> implements Subscription {
        final CoreSubscriber<? super T> subscriber;
        final Function<E, T> mapper;
        final ContextView context;

        /** All requests added up, so that emitting needs no atomic update. */
        final AtomicLong requested = new AtomicLong();

        volatile boolean live;
        long emitted;

        Tap(CoreSubscriber<? super T> subscriber, Function<E, T> mapper) {
            this.subscriber = subscriber;
            this.mapper = mapper;
            context = subscriber.currentContext();
        }

        /** Returns whether the element is consumed. */
        boolean tryEmit(E element) {
            if (!live || emitted >= requested.get()) {
                return false;
            }
            T value;
            try {
                value = requireNonNull(mapper.apply(element), "The decoder returned null");
            } catch (Throwable e) {
                onThrown(e);
                return !(e instanceof OutOfMemoryError); // That is no fault of the element's, so the next may have it.
            }
            if (tap.get() != this) {
                return false;
            }
            emitted++;
            try {
                subscriber.onNext(value);
            } catch (Throwable e) {
                onThrown(e);
            }
            return true;
        }

        private void onThrown(Throwable thrown) {
            if (tap.get() == this) {
                FullHeap.awaitRoomAfter(thrown);
                terminate(thrown);
            } else {
                feeder.onSubscriberThrew(thrown);
            }
        }

        void terminate(@Nullable Throwable error) {
            if (!leave(false)) {
                return;
            }
            if (!ended) {
                feeder.onDemand();
            }
            try {
                if (error == null) {
                    subscriber.onComplete();
                } else {
                    subscriber.onError(error);
                }
            } catch (Throwable e) {
                feeder.onSubscriberThrew(e);
            }
        }

        @Override
        public void request(long count) {
            if (count <= 0) {
                Runnable refusal = () -> terminate(new IllegalArgumentException(
                        "Rule 3.9 of Reactive Streams: a request must be positive, not " + count));
                if (!poller.execute(refusal)) {
                    refusal.run();
                }
            } else if (requested.getAndAccumulate(count, Operators::addCap) != Long.MAX_VALUE) {
                scheduleDrain();
            }
        }

        @Override
        public void cancel() {
            if (leave(true)) {
                scheduleDrain();
            }
        }

        private boolean leave(boolean cancelled) {
            if (emitted > 0 && tap.get() == this) {
                former = new Former(subscriber, cancelled);
            }
            return tap.compareAndSet(this, null);
        }
    }
}
