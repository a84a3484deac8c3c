package io.reactorrdma.internal.reactive;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.UserOperation;
import java.util.function.Supplier;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/** A {@code Mono} that makes an operation for each subscriber. */
public final class MonoOperation<T> extends Mono<T> {
    private final Supplier<? extends UserOperation<T>> factory;

    private MonoOperation(Supplier<? extends UserOperation<T>> factory) {
        this.factory = factory;
    }

    public static <T> Mono<T> of(Supplier<? extends UserOperation<T>> factory) {
        return new MonoOperation<>(factory);
    }

    public static RdmaException emptyBatch() {
        return new InvalidArgumentException(
                "This batch is empty. Each method of a batch returns a longer one, and leaves"
                        + " its own unchanged: call execute() on what the last one returns.");
    }

    @Override
    public void subscribe(CoreSubscriber<? super T> subscriber) {
        subscribe(factory.get(), subscriber);
    }

    static <T> void subscribe(UserOperation<T> operation, CoreSubscriber<? super T> subscriber) {
        if (operation.subscribe(subscriber)) {
            BlockingSpin.after(subscriber, operation.channel());
        }
    }
}
