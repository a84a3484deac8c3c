package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.loop.CoalescedTask;
import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.loop.FullHeap;
import io.reactorrdma.internal.transport.Inbound;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;
import reactor.util.context.ContextView;

/**
 * A {@code Flux} of what arrives on an event loop. It outlives its loop, so that a stream that ended well can be read
 * to its end.
 *
 * <p>Subscribing, requesting and cancelling happen on any thread; the rest on the loop.
 */
public final class FluxInbound<E> implements Inbound<E> {
    private static final class FormerSubscriber extends WeakReference<CoreSubscriber<?>> {
        final boolean cancelled;

        FormerSubscriber(CoreSubscriber<?> subscriber, boolean cancelled) {
            super(subscriber);
            this.cancelled = cancelled;
        }
    }

    private static final int MAX_PER_DRAIN = 4096;

    private final EventExecutor executor;
    private final String name;
    private final Consumer<Throwable> onSubscriberThrew;
    private final ArrayDeque<E> waiting = new ArrayDeque<>(0);
    private final AtomicReference<@Nullable InboundSubscription<?>> subscription = new AtomicReference<>();
    private final AtomicBoolean drainQueued = new AtomicBoolean();
    private final AtomicInteger draining = new AtomicInteger();
    private final CoalescedTask drainTask;

    /** The last subscriber that had elements. Work of its own keeps it reachable. */
    private volatile @Nullable FormerSubscriber former;

    private Listener<E> listener = new Listener<>() {};
    private boolean ended;
    private @Nullable Throwable failure;

    /**
     * A stream that a connection sends is known by having that connection's executor as a key of its context.
     *
     * @param onSubscriberThrew for a subscriber that cannot be told: it had cancelled, or it was in its last signal
     */
    public FluxInbound(EventExecutor executor, String name, Consumer<Throwable> onSubscriberThrew) {
        this.executor = executor;
        this.name = name;
        this.onSubscriberThrew = onSubscriberThrew;
        drainTask = executor.coalesce(this::drain);
    }

    @Override
    public void setListener(Listener<E> next) {
        listener = next;
    }

    /** Returns a flux that emits what the mapper makes of each element. */
    public <T> Flux<T> flux(Function<E, T> mapper) {
        return flux(() -> mapper, false);
    }

    /** Each subscriber has a mapper of its own. One that {@code borrows} keeps nothing of an element. */
    <T> Flux<T> flux(Supplier<Function<E, T>> mappers, boolean borrows) {
        return new Flux<T>() {
            @Override
            public void subscribe(CoreSubscriber<? super T> subscriber) {
                InboundSubscription<T> next = new InboundSubscription<>(subscriber, mappers.get(), borrows);
                if (!subscription.compareAndSet(null, next)) {
                    Operators.error(
                            subscriber,
                            new InvalidStateException(name + " has a subscriber already. Cancel that one first, or"
                                    + " share one subscription with publish() or share()."));
                    return;
                }
                subscriber.onSubscribe(next);
                next.live = true;
                scheduleDrain();
                BlockingSpin.after(subscriber, executor);
            }
        };
    }

    @Override
    public boolean hasSubscriber() {
        return subscription.get() != null;
    }

    @Override
    public boolean isBorrowing() {
        InboundSubscription<?> current = subscription.get();
        return current != null && current.borrows;
    }

    @Override
    public boolean feedsOutput() {
        InboundSubscription<?> current = subscription.get();
        return current != null && current.context.hasKey(executor);
    }

    @Override
    public boolean isSubscriberAtWork(boolean endWillCome) {
        InboundSubscription<?> current = subscription.get();
        // With no demand left, it is most likely busy with what it has.
        if (current != null
                && current.emitted > 0
                && (endWillCome || demand() <= 0 || OperatorScanner.holdsWork(current.subscriber))) {
            return true;
        }
        FormerSubscriber last = former;
        CoreSubscriber<?> subscriber = last == null ? null : last.get();
        return subscriber != null && OperatorScanner.isAtWork(subscriber, requireNonNull(last).cancelled);
    }

    /**
     * A subscriber waits for the connection to end. If that is the rest of the last one's stream, that has finished.
     */
    void onWaiting(Object waiter) {
        FormerSubscriber last = former;
        CoreSubscriber<?> subscriber = last == null ? null : last.get();
        if (subscriber != null && OperatorScanner.lastOf(subscriber) == OperatorScanner.lastOf(waiter)) {
            former = null;
        }
    }

    @Override
    public long demand() {
        InboundSubscription<?> current = subscription.get();
        return (current == null || !current.live ? 0 : current.requested.get() - current.emitted) - waiting.size();
    }

    @Override
    public int waiting() {
        return waiting.size();
    }

    @Override
    public boolean tryEmit(E element) {
        InboundSubscription<?> current = subscription.get();
        return current != null && waiting.isEmpty() && current.tryEmit(element);
    }

    @Override
    public void enqueue(E element) {
        waiting.add(element);
    }

    @Override
    public void end(@Nullable Throwable error) {
        if (!ended) {
            ended = true;
            failure = error;
        }
        drain();
    }

    private void scheduleDrain() {
        if (executor.inEventLoop() && !executor.hasEnded()) {
            drainTask.schedule();
        } else if (!drainQueued.getAndSet(true) && !executor.execute(this::queuedDrain)) {
            queuedDrain();
        }
    }

    private void queuedDrain() {
        drainQueued.set(false);
        drain();
    }

    /** The counter matters only after the loop has ended, when subscribers' own threads come here. */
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
        InboundSubscription<?> current = subscription.get();
        for (int count = 1;
                current != null
                        && current == subscription.get()
                        && !waiting.isEmpty()
                        && current.tryEmit(waiting.element());
                count++) {
            E element = waiting.remove();
            if (!ended) {
                listener.onConsumed(element);
            }
            if (count == MAX_PER_DRAIN) {
                scheduleDrain();
                return;
            }
        }
        if (!ended) {
            listener.onDemand();
        } else if (current != null && current.live && waiting.isEmpty()) {
            current.terminate(failure);
        }
    }

    private final class InboundSubscription<T> implements Subscription {
        final CoreSubscriber<? super T> subscriber;
        final Function<E, T> mapper;
        final ContextView context;
        final boolean borrows;

        /** All requests added up, so that emitting needs no atomic update. */
        final AtomicLong requested = new AtomicLong();

        volatile boolean live;
        long emitted;

        InboundSubscription(CoreSubscriber<? super T> subscriber, Function<E, T> mapper, boolean borrows) {
            this.borrows = borrows;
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
            if (subscription.get() != this) {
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
            if (subscription.get() == this) {
                FullHeap.awaitRoomAfter(thrown);
                terminate(thrown);
            } else {
                onSubscriberThrew.accept(thrown);
            }
        }

        void terminate(@Nullable Throwable error) {
            if (!leave(false)) {
                return;
            }
            if (!ended) {
                listener.onDemand();
            }
            try {
                if (error == null) {
                    subscriber.onComplete();
                } else {
                    subscriber.onError(error);
                }
            } catch (Throwable e) {
                onSubscriberThrew.accept(e);
            }
        }

        @Override
        public void request(long count) {
            if (count <= 0) {
                Runnable refusal = () -> terminate(new IllegalArgumentException(
                        "Rule 3.9 of Reactive Streams: a request must be positive, not " + count));
                if (!executor.execute(refusal)) {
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
            if (emitted > 0 && subscription.get() == this) {
                former = new FormerSubscriber(subscriber, cancelled);
            }
            return subscription.compareAndSet(this, null);
        }
    }
}
