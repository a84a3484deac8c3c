package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.memory.Slice;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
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
    /** What sees them first. */
    interface Owner {
        /** On the poller. Returns whether the subscriber is to get the frame, which it may change. */
        boolean onFrame(ByteBuf frame);

        /** Returns whether to take no more until {@link #resume}. */
        boolean isFull();

        /** The stream has ended, or was cancelled. On the poller, if it has failed. */
        void onEnd(@Nullable Throwable error);
    }

    private final Connection connection;
    private final ByteBufAllocator allocator;
    private final Owner owner;
    private final SerialSignals signals;
    private final AtomicBoolean subscribed = new AtomicBoolean();
    private final AtomicLong demand = new AtomicLong();

    /** Whether the connection has been asked for a frame that has not come. */
    private final AtomicBoolean asked = new AtomicBoolean();

    private volatile @Nullable Relay relay;
    private volatile boolean discarding;

    IncomingFrames(Connection connection, ByteBufAllocator allocator, Owner owner) {
        this.connection = connection;
        this.allocator = allocator;
        this.owner = owner;
        signals = new SerialSignals(connection.scheduler());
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
        if (!subscribed.getAndSet(true)) {
            connection.receive(Slice::length).onErrorComplete().subscribe();
        }
        resume();
    }

    /** Asks for the next frame, if that is wanted and there is room for its reply. */
    void resume() {
        Relay current = relay;
        if (current != null && (discarding || (demand.get() > 0 && !owner.isFull())) && !asked.getAndSet(true)) {
            requireNonNull(current.upstream).request(1);
        }
    }

    /** Emits a frame of our own making, and releases it. On the poller, and not from inside a signal; but RSocket takes
     * a REQUEST_N on any thread at any time, as it only passes that on to a subscription. */
    void inject(ByteBuf frame) {
        signals.run(() -> emitOwn(frame));
    }

    private void emitOwn(ByteBuf frame) {
        Relay current = relay;
        try {
            if (current != null && !current.ended && !discarding && demand.get() == Long.MAX_VALUE) {
                current.subscriber.onNext(frame);
            }
        } finally {
            frame.release();
        }
    }

    private ByteBuf copy(Slice message) {
        int length = (int) message.length();
        ByteBuf frame = allocator.heapBuffer(length);
        message.get(0, frame.array(), frame.arrayOffset(), length);
        return frame.writerIndex(length);
    }

    private final class Relay implements CoreSubscriber<ByteBuf>, Subscription {
        final CoreSubscriber<? super ByteBuf> subscriber;

        @Nullable
        Subscription upstream;

        volatile boolean ended;

        Relay(CoreSubscriber<? super ByteBuf> subscriber) {
            this.subscriber = subscriber;
        }

        @Override
        public void onSubscribe(Subscription subscription) {
            upstream = subscription;
            relay = this;
            subscriber.onSubscribe(this);
            resume();
        }

        @Override
        public void onNext(ByteBuf frame) {
            signals.run(() -> emit(frame));
        }

        private void emit(ByteBuf frame) {
            try {
                if (!discarding && owner.onFrame(frame)) {
                    if (demand.get() != Long.MAX_VALUE) {
                        demand.decrementAndGet();
                    }
                    subscriber.onNext(frame);
                }
            } finally {
                frame.release();
            }
            asked.set(false);
            resume();
        }

        @Override
        public void onError(Throwable error) {
            signals.run(() -> fail(error));
        }

        private void fail(Throwable error) {
            if (discarding) {
                onComplete();
                return;
            }
            owner.onEnd(error);
            ended = true;
            subscriber.onError(error);
        }

        @Override
        public void onComplete() {
            signals.run(this::complete);
        }

        private void complete() {
            owner.onEnd(null);
            if (!ended) {
                ended = true;
                subscriber.onComplete();
            }
        }

        @Override
        public void request(long count) {
            if (Operators.validate(count)) {
                demand.accumulateAndGet(count, Operators::addCap);
                resume();
            }
        }

        @Override
        public void cancel() {
            ended = true;
            owner.onEnd(null);
        }
    }
}
