package io.reactorrdma.internal.reactive;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.UserOperation;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The {@code Mono}s of jobs that start on an event loop, and are no work of a transport's. */
public final class MonoPollerTask {
    private MonoPollerTask() {}

    /**
     * The job is given where its result goes, and where its failure does. It runs its course, and a result that a
     * cancel keeps from its subscriber is disposed.
     */
    public static <T> Mono<T> of(EventLoop loop, BiConsumer<Consumer<T>, Consumer<RdmaException>> job) {
        return MonoOperation.of(() -> new LoopOperation<T>(loop) {
            @Override
            protected void start() {
                job.accept(this::succeed, this::stop);
            }
        });
    }

    /** Asks something of a connection on its loop, or on the subscribing thread once that has ended. */
    static <T> Mono<T> query(ChannelContext context, Supplier<@Nullable T> query) {
        Mono<T> live = MonoOperation.of(() -> new UserOperation<T>() {
            @Override
            protected ChannelContext context() {
                return context;
            }

            @Override
            protected void start() {
                T found = query.get();
                if (found != null) {
                    setResult(found);
                }
                stopSoon();
            }
        });
        return Mono.defer(() -> context.hasEnded() ? Mono.justOrEmpty(query.get()) : live);
    }
}
