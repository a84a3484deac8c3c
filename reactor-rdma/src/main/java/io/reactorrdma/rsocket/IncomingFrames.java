package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.memory.Slice;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;

/**
 * The peer's frames, for one subscriber, each valid until its {@code onNext} returns unless it is retained. The
 * connection's stream is never cancelled: that could drop a buffer, and would keep the peer from finishing its close.
 */
final class IncomingFrames extends Flux<ByteBuf> {
    private final Connection connection;
    private final ByteBufAllocator allocator;
    private final Runnable onEnd;
    private final AtomicBoolean subscribed = new AtomicBoolean();
    private volatile @Nullable Subscription upstream;
    private volatile boolean discarding;

    IncomingFrames(Connection connection, ByteBufAllocator allocator, Runnable onEnd) {
        this.connection = connection;
        this.allocator = allocator;
        this.onEnd = onEnd;
    }

    @Override
    public void subscribe(CoreSubscriber<? super ByteBuf> subscriber) {
        if (!subscribed.getAndSet(true)) {
            connection.receive(this::copy).subscribe(new Relay(subscriber));
        } else if (discarding) {
            Operators.complete(subscriber);
        } else {
            Operators.error(subscriber, new InvalidStateException("The frames have a subscriber already."));
        }
    }

    /** Drops what is yet to come. The subscriber still hears of the end. */
    void discard() {
        discarding = true;
        Subscription subscription = upstream;
        if (subscription != null) {
            subscription.request(Long.MAX_VALUE);
        } else if (!subscribed.getAndSet(true)) {
            connection.receive(Slice::length).onErrorComplete().subscribe();
        }
    }

    private ByteBuf copy(Slice message) {
        int length = (int) message.length();
        ByteBuf frame = allocator.heapBuffer(length);
        message.get(0, frame.array(), frame.arrayOffset(), length);
        return frame.writerIndex(length);
    }

    private final class Relay implements CoreSubscriber<ByteBuf>, Subscription {
        private final CoreSubscriber<? super ByteBuf> subscriber;
        private volatile boolean cancelled;

        Relay(CoreSubscriber<? super ByteBuf> subscriber) {
            this.subscriber = subscriber;
        }

        @Override
        public void onSubscribe(Subscription subscription) {
            upstream = subscription;
            subscriber.onSubscribe(this);
            if (discarding) {
                subscription.request(Long.MAX_VALUE);
            }
        }

        @Override
        public void onNext(ByteBuf frame) {
            try {
                if (!discarding) {
                    subscriber.onNext(frame);
                }
            } finally {
                frame.release();
            }
        }

        @Override
        public void onError(Throwable error) {
            if (discarding) {
                onComplete();
                return;
            }
            onEnd.run();
            subscriber.onError(error);
        }

        @Override
        public void onComplete() {
            onEnd.run();
            if (!cancelled) {
                subscriber.onComplete();
            }
        }

        @Override
        public void request(long count) {
            requireNonNull(upstream).request(count);
        }

        @Override
        public void cancel() {
            cancelled = true;
            onEnd.run();
        }
    }
}
