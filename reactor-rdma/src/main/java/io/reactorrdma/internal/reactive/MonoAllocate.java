package io.reactorrdma.internal.reactive;

import io.reactorrdma.memory.Region;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.core.scheduler.Schedulers;

/** Allocates a region off the caller's thread. A region that a cancel keeps from its subscriber is closed. */
public final class MonoAllocate {
    private MonoAllocate() {}

    public static Mono<Region> of(Supplier<Region> allocate) {
        return new Mono<Region>() {
            @Override
            public void subscribe(CoreSubscriber<? super Region> subscriber) {
                subscriber.onSubscribe(new Claim(subscriber, allocate));
            }
        };
    }

    /** It starts at the request, so that the region never has to wait for one. */
    private record Claim(
            CoreSubscriber<? super Region> subscriber,
            Supplier<Region> allocate,
            AtomicBoolean requested,
            AtomicBoolean settled)
            implements Subscription {
        Claim(CoreSubscriber<? super Region> subscriber, Supplier<Region> allocate) {
            this(subscriber, allocate, new AtomicBoolean(), new AtomicBoolean());
        }

        @Override
        public void request(long count) {
            if (Operators.validate(count) && !requested.getAndSet(true)) {
                try {
                    Schedulers.boundedElastic().schedule(this::run);
                } catch (RejectedExecutionException e) {
                    fail(e);
                }
            }
        }

        private void run() {
            Region region;
            try {
                region = allocate.get();
            } catch (RuntimeException | OutOfMemoryError e) {
                fail(e);
                return;
            }
            if (settled.getAndSet(true)) {
                region.close();
            } else {
                subscriber.onNext(region);
                subscriber.onComplete();
            }
        }

        private void fail(Throwable error) {
            if (!settled.getAndSet(true)) {
                subscriber.onError(error);
            }
        }

        @Override
        public void cancel() {
            settled.set(true);
        }
    }
}
