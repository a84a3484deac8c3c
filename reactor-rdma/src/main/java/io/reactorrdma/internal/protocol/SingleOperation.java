package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import java.nio.ByteBuffer;
import reactor.core.CoreSubscriber;

/** One subscription to one {@link Step}. */
final class SingleOperation<T> extends RemoteOperation<T> {
    private final Step<T> step;

    SingleOperation(CoreSubscriber<? super T> subscriber, Step<T> step) {
        super(subscriber);
        this.step = step;
    }

    @Override
    RemoteGrant grant() {
        return step.grant;
    }

    @Override
    int stepCount() {
        return 1;
    }

    @Override
    Step<?> step(int index) {
        return step;
    }

    @Override
    void afterChecks() {
        if (step.verb == Verb.READ && step.slice() == null) {
            keep(Heap.allocate((int) step.length(), "Read into a Slice", outcome()));
        }
    }

    @Override
    void onWord(int index, long old) {
        keep(old);
    }

    @Override
    void onBytes(long at, ByteBuffer bytes, int index, int length) {
        ((ByteBuffer) requireNonNull(result())).put((int) at, bytes, index, length);
    }

    @SuppressWarnings("unchecked") // RemoteGrant pairs each kind of step with its type
    private void keep(Object result) {
        setResult((T) result);
    }
}
