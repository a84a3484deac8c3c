package io.reactorrdma.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;

/** A subscriber with no operator before it, which would hide a second ending. */
public final class RecordingSubscriber<T> implements CoreSubscriber<T> {
    private final AtomicInteger endings = new AtomicInteger();
    private volatile Subscription subscription;
    private volatile T value;
    private volatile Throwable error;
    private volatile boolean cancelled;

    private RecordingSubscriber() {}

    public static <T> RecordingSubscriber<T> of(Publisher<T> publisher) {
        RecordingSubscriber<T> watched = new RecordingSubscriber<>();
        publisher.subscribe(watched);
        return watched;
    }

    @Override
    public void onSubscribe(Subscription given) {
        subscription = given;
        given.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(T next) {
        value = next;
    }

    @Override
    public void onError(Throwable thrown) {
        error = thrown;
        endings.incrementAndGet();
    }

    @Override
    public void onComplete() {
        endings.incrementAndGet();
    }

    public void cancel() {
        cancelled = true;
        subscription.cancel();
    }

    public boolean hasEnded() {
        return endings.get() > 0;
    }

    /** Waits for the ending, unless it was cancelled, and checks that there was no second one. */
    public RecordingSubscriber<T> await() {
        Checks.eventually("a subscriber is told of its end", () -> cancelled || hasEnded());
        assertThat(endings.get()).as("endings").isLessThan(2);
        return this;
    }

    /** Returns the last value, or null. */
    public T value() {
        return value;
    }

    /** Returns the failure, or null. */
    public Throwable error() {
        return error;
    }
}
