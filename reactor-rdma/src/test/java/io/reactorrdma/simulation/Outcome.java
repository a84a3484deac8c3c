package io.reactorrdma.simulation;

import io.reactorrdma.error.RdmaException;
import java.util.ArrayList;
import java.util.List;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;

/** A subscriber that keeps all that it is told, a second ending too. */
final class Outcome<T> implements CoreSubscriber<T> {
    final List<T> values = new ArrayList<>();
    Throwable error;
    int endings;
    boolean cancelled;

    private final long firstRequest;
    private Subscription subscription;

    private Outcome(long firstRequest) {
        this.firstRequest = firstRequest;
    }

    static <T> Outcome<T> of(Publisher<T> publisher) {
        return of(publisher, Long.MAX_VALUE);
    }

    static <T> Outcome<T> of(Publisher<T> publisher, long firstRequest) {
        Outcome<T> outcome = new Outcome<>(firstRequest);
        publisher.subscribe(outcome);
        return outcome;
    }

    @Override
    public void onSubscribe(Subscription given) {
        subscription = given;
        if (firstRequest > 0) {
            given.request(firstRequest);
        }
    }

    @Override
    public void onNext(T value) {
        values.add(value);
    }

    @Override
    public void onError(Throwable thrown) {
        error = thrown;
        endings++;
    }

    @Override
    public void onComplete() {
        endings++;
    }

    void request(long count) {
        subscription.request(count);
    }

    void cancel() {
        cancelled |= !hasEnded();
        subscription.cancel();
    }

    boolean hasEnded() {
        return endings > 0;
    }

    boolean succeeded() {
        return hasEnded() && error == null;
    }

    /** Returns whether it has failed in a way that says that the peer saw nothing of it. */
    boolean wasNotPerformed() {
        return error instanceof RdmaException known && known.outcome() == RdmaException.Outcome.NOT_PERFORMED;
    }

    @Override
    public String toString() {
        return values.size() + " values, "
                + (cancelled ? "cancelled" : error != null ? error.toString() : endings + " endings");
    }
}
