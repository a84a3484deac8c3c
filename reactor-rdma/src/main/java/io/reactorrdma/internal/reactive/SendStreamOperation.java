package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.FullHeap;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.UserOperation;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.Exceptions;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/**
 * Sends what a publisher emits. A subclass makes a message of each value, which goes at once or waits; and those that
 * wait hold back the next request.
 */
abstract class SendStreamOperation<T> extends UserOperation<Void> {
    private static final int MAX_BATCH = 256;

    /** About how much to have in hand, so that long messages are asked for one at a time. */
    private static final int BATCH_BYTES = 256 << 10;

    final OutboundMessageQueue outbound;

    /** With the channel's context as a key, by which {@link FluxInbound} knows a stream that it feeds. */
    final Context sourceContext;

    private final ChannelContext context;
    private final EventLoop loop;
    private final Source source = new Source();

    /** The request to make when few enough messages wait, or 0. */
    private final AtomicInteger heldRequest = new AtomicInteger();

    /** Set when no more of the stream may be sent. */
    private volatile boolean over;

    /** The messages that have had to wait, and no longer do. Only the loop writes it. */
    private volatile long taken;

    // The loop's.
    private boolean admitted;
    private boolean sourceEnded;
    private @Nullable Throwable sourceFailure;

    SendStreamOperation(ChannelContext context, OutboundMessageQueue outbound, Context subscribers) {
        this.context = context;
        this.outbound = outbound;
        loop = context.loop();
        sourceContext = subscribers.put(context, true);
    }

    static <T> Mono<Void> of(Publisher<T> values, Function<Context, SendStreamOperation<T>> factory) {
        Flux<T> flux = Flux.from(values);
        return new Mono<Void>() {
            @Override
            public void subscribe(CoreSubscriber<? super Void> subscriber) {
                SendStreamOperation<T> stream = factory.apply(subscriber.currentContext());
                // On this thread, so that a few short messages, emitted at once, stay ahead of the caller's next send.
                if (stream.subscribe(subscriber)) {
                    stream.source.subscribeTo(flux);
                    BlockingSpin.after(subscriber, stream.context);
                }
            }
        };
    }

    /** On the emitting thread: sends a value's message or has it wait, and returns its length. */
    abstract int accept(T value);

    /** Returns whether an operation holds waiting messages of this stream. */
    abstract boolean owns(Operation operation);

    /** Returns how many to request, if messages like the last ones would allow this many. */
    int nextRequest(int allowed) {
        return allowed;
    }

    /** Returns how many messages may wait when {@code count} more are requested, of {@code inHand} that would do. */
    int mayWait(int count, int inHand) {
        return count / 2;
    }

    @Override
    protected final ChannelContext context() {
        return context;
    }

    /** Already here, so that a stream that is refused takes nothing from its publisher. */
    @Override
    protected final void prepare() {
        outbound.checkOpen();
    }

    @Override
    protected final void start() {
        try {
            outbound.addStream(this);
            admitted = true;
        } finally {
            if (!admitted) {
                over = true;
            }
        }
    }

    @Override
    protected final void onCancelling() {
        release();
    }

    @Override
    protected final void onCancel() {
        stop(CANCELLED);
    }

    @Override
    protected final void release() {
        over = true;
        source.cancel();
    }

    /** Takes back the messages that still wait. */
    @Override
    protected final void onStopped() {
        over = true;
        for (Operation operation : outbound.unwritten()) {
            if (owns(operation)) {
                operation.stop(CANCELLED);
            }
        }
    }

    /** Returns whether this is the loop, with no task that a message would overtake. */
    public final boolean mayGoNow() {
        return loop.canRunNow() && admitted;
    }

    /** Any thread. */
    public final boolean isOver() {
        return over;
    }

    /** Nothing more of it may go, although it fails only when a message's operation has ended. */
    final void setOver() {
        over = true;
    }

    /** On the loop. */
    public final boolean hasSourceEnded() {
        return sourceEnded;
    }

    /** On the emitting thread. */
    public final void onQueued() {
        source.queued++;
    }

    public final void onBegun() {
        if (!isStarted()) {
            markStarted();
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
    public final void onTaken(int count) {
        taken += count;
        releaseRequest();
        endIfDrained();
    }

    public final void onLost(Throwable why) {
        if (context.isUsable()) {
            stop(asOwnFailure(why));
        }
    }

    /** While a request is held nothing is emitted, so any thread may read what the source has counted. */
    private void releaseRequest() {
        int count = heldRequest.get();
        if (count > 0 && source.queued - taken <= source.resumeAt && heldRequest.compareAndSet(count, 0)) {
            source.request(count);
        }
    }

    private void endIfDrained() {
        if (admitted && sourceEnded && source.queued == taken) {
            stop(sourceFailure == null ? null : asOwnFailure(sourceFailure));
        }
    }

    /** The publisher's subscriber. Its plain fields are handed from one signal to the next. */
    private final class Source implements CoreSubscriber<T> {
        /** The messages that have had to wait. */
        long queued;

        /** How many may still wait when the held request is made. */
        int resumeAt;

        private final AtomicReference<@Nullable Subscription> upstream = new AtomicReference<>();
        private int expected = 1;
        private int longest;
        private boolean done;

        /** A publisher that throws would else keep the stream open, and so hold up a close. */
        void subscribeTo(Flux<T> values) {
            try {
                values.subscribe(this);
            } catch (Throwable e) {
                cancel();
                onError(e);
            }
        }

        @Override
        public Context currentContext() {
            return sourceContext;
        }

        @Override
        public void onSubscribe(Subscription subscription) {
            if (upstream.compareAndSet(null, subscription)) {
                request(1);
            } else {
                subscription.cancel();
            }
        }

        void request(int count) {
            try {
                requireNonNull(upstream.get()).request(count);
            } catch (Throwable e) {
                context.execute(() -> stop(e));
            }
        }

        void cancel() {
            Subscription subscription = upstream.getAndSet(Operators.cancelledSubscription());
            if (subscription != null) {
                SafeRunner.run(subscription::cancel);
            }
        }

        @Override
        public void onNext(T value) {
            if (done || over) {
                Operators.onDiscard(value, sourceContext);
                return;
            }
            try {
                if (expected-- == 0) {
                    throw Exceptions.failWithOverflow("The publisher emitted more messages than were requested");
                }
                longest = Math.max(longest, accept(value));
            } catch (Throwable e) {
                FullHeap.awaitRoomAfter(e);
                Operators.onDiscard(value, sourceContext);
                cancel();
                onError(e);
                return;
            }
            if (expected == 0) {
                requestMore();
            }
        }

        private void requestMore() {
            // The window is the loop's, and a stale reading does no harm.
            int inHand = Math.min(BATCH_BYTES, outbound.windowSize()) / (longest + Frames.MESSAGE_COST);
            int count = Math.max(1, nextRequest(Math.min(MAX_BATCH, inHand)));
            expected = count;
            longest = 0;

            int mayWait = mayWait(count, inHand);
            if (queued - taken <= mayWait) {
                request(count);
                return;
            }
            resumeAt = mayWait > count ? mayWait / 2 : 0;
            heldRequest.set(count);
            // The last message may have been taken just before the request was there to find.
            releaseRequest();
        }

        @Override
        public void onError(Throwable error) {
            end(error);
        }

        @Override
        public void onComplete() {
            end(null);
        }

        private void end(@Nullable Throwable error) {
            if (!done) {
                done = true;
                upstream.set(Operators.cancelledSubscription());
                context.execute(() -> {
                    sourceEnded = true;
                    sourceFailure = error;
                    endIfDrained();
                });
            }
        }
    }
}
