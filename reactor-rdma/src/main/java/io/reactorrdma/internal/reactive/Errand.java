package io.reactorrdma.internal.reactive;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Poller;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** A job that starts on a poller and runs its course. A result that a cancel keeps from its subscriber is disposed. */
public final class Errand<T> extends Call<T> {
    private final Poller poller;
    private final BiConsumer<Consumer<T>, Consumer<RdmaException>> job;
    private @Nullable T result;

    private Errand(
            CoreSubscriber<? super T> subscriber, Poller poller, BiConsumer<Consumer<T>, Consumer<RdmaException>> job) {
        super(subscriber);
        this.poller = poller;
        this.job = job;
    }

    /** The job is given where its result goes, and where its failure does. */
    public static <T> Mono<T> mono(Poller poller, BiConsumer<Consumer<T>, Consumer<RdmaException>> job) {
        return Call.mono(subscriber -> new Errand<>(subscriber, poller, job));
    }

    @Override
    protected Poller poller() {
        return poller;
    }

    @Override
    protected RdmaException endedError() {
        return Memories.disposed();
    }

    @Override
    protected void start() {
        job.accept(
                value -> {
                    result = value;
                    stop(null);
                },
                this::stop);
    }

    @Override
    protected @Nullable T result() {
        return result;
    }

    @Override
    protected void onCancel() {}

    @Override
    protected void onDropped(T dropped) {
        if (dropped instanceof Disposable disposable) {
            disposable.dispose();
        }
    }
}
