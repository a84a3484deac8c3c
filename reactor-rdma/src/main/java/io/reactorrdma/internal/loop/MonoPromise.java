package io.reactorrdma.internal.loop;

import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The {@code Mono} of a {@link VoidPromise}. */
public final class MonoPromise {
    private MonoPromise() {}

    public static Mono<Void> of(VoidPromise promise) {
        return Mono.create(sink -> {
            Consumer<@Nullable Throwable> listener = failure -> {
                if (failure == null) {
                    sink.success();
                } else {
                    sink.error(failure);
                }
            };
            promise.addListener(listener);
            sink.onCancel(() -> promise.removeListener(listener));
        });
    }

    /** Runs {@code action} on each subscription, and then waits for the promise that it returns. */
    public static Mono<Void> after(Supplier<VoidPromise> action) {
        return Mono.defer(() -> of(action.get()));
    }
}
