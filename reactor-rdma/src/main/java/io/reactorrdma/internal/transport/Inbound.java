package io.reactorrdma.internal.transport;

import org.jspecify.annotations.Nullable;

/**
 * Where the protocol puts what arrives, for one subscriber at a time. What nobody wants yet waits there, bounded by the
 * credits of whoever feeds it. Event loop only.
 */
public interface Inbound<E> {
    /** What it tells whoever feeds it, until it has ended. */
    interface Listener<E> {
        /** An element that waited has been emitted, or its decoder has thrown. */
        default void onConsumed(E element) {}

        /** The subscriber or its demand has changed. */
        default void onDemand() {}
    }

    void setListener(Listener<E> listener);

    /** Emits an element if that is wanted now, and then does not keep it. Returns whether it is consumed. */
    boolean tryEmit(E element);

    /** Keeps an element that {@link #tryEmit} did not emit. */
    void enqueue(E element);

    /** Ends the stream, well or with an error, after all that waits. */
    void end(@Nullable Throwable error);

    int waiting();

    /** Returns the demand that is left, or missing, after the elements that wait. */
    long demand();

    boolean hasSubscriber();

    /** Returns whether the subscriber only borrows each element's bytes, for the time of a call. */
    boolean isBorrowing();

    /** Returns whether the subscriber is part of a stream that this connection sends. */
    boolean feedsOutput();

    /**
     * Returns whether a subscriber has had elements, and has not finished or has operators that have not. Unless the
     * end will come, one that only waits for more does not count.
     */
    boolean isSubscriberAtWork(boolean endWillCome);
}
