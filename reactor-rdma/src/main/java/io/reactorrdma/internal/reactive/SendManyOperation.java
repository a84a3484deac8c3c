package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.protocol.message.SendOperation;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.UserOperation;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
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
 * Sends what a publisher emits. On the loop, with credit at hand, a message goes straight into the open packet;
 * any other waits in the queue, and those that wait hold back the next request.
 */
final class SendManyOperation extends UserOperation<Void> {
    private static final int MAX_BATCH = 256;

    /** About how much to have in hand, so that long messages are asked for one at a time. */
    private static final int BATCH_BYTES = 256 << 10;

    private final OutboundMessageQueue outbound;
    private final ChannelContext context;
    private final EventLoop loop;

    /** With the channel's context as a key, by which {@link FluxInbound} knows a stream that it feeds. */
    private final Context sourceContext;

    private final Source source = new Source();
    private final AtomicInteger waiting = new AtomicInteger();

    /** The request to make when no message waits any more, or 0. */
    private final AtomicInteger heldRequest = new AtomicInteger();

    /** Set when no more of the stream may be sent. */
    private volatile boolean over;

    // The loop's.
    private boolean admitted;
    private boolean sourceEnded;
    private @Nullable Throwable sourceFailure;

    private SendManyOperation(ChannelContext context, OutboundMessageQueue outbound, Context subscribers) {
        this.context = context;
        this.outbound = outbound;
        loop = context.loop();
        sourceContext = subscribers.put(context, true);
    }

    static Mono<Void> of(ChannelContext context, OutboundMessageQueue outbound, Publisher<Message> messages) {
        Flux<Message> flux = Flux.from(messages);
        return new Mono<Void>() {
            @Override
            public void subscribe(CoreSubscriber<? super Void> subscriber) {
                SendManyOperation stream = new SendManyOperation(context, outbound, subscriber.currentContext());
                // On this thread, so that a few short messages, emitted at once, stay ahead of the caller's next send.
                if (stream.subscribe(subscriber)) {
                    stream.source.subscribeTo(flux);
                }
            }
        };
    }

    @Override
    protected ChannelContext context() {
        return context;
    }

    /** Already here, so that a stream that is refused takes nothing from its publisher. */
    @Override
    protected void prepare() {
        outbound.checkOpen();
    }

    @Override
    protected void start() {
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
    protected void onCancelling() {
        over = true;
        source.cancel();
    }

    @Override
    protected void onCancel() {
        stop(CANCELLED);
    }

    @Override
    protected void release() {
        over = true;
        source.cancel();
    }

    /** Takes back the messages that still wait. */
    @Override
    protected void onStopped() {
        over = true;
        for (Operation operation : waiting.get() == 0 ? List.<Operation>of() : outbound.unwritten()) {
            if (operation instanceof Element element && element.stream() == this) {
                element.stop(CANCELLED);
            }
        }
    }

    private void onTaken() {
        if (waiting.decrementAndGet() == 0) {
            releaseRequest();
            endIfDrained();
        }
    }

    private void releaseRequest() {
        int count = heldRequest.get() == 0 ? 0 : heldRequest.getAndSet(0);
        if (count > 0) {
            source.request(count);
        }
    }

    private void endIfDrained() {
        if (admitted && sourceEnded && waiting.get() == 0) {
            stop(sourceFailure == null ? null : asOwnFailure(sourceFailure));
        }
    }

    /** A message that had to wait. */
    private final class Element extends SendOperation {
        private final Message emitted;

        Element(Message emitted, Message message) {
            super(outbound, message);
            this.emitted = emitted;
        }

        @Override
        protected void release() {
            super.release();
            if (!isWhole()) {
                Operators.onDiscard(emitted, sourceContext);
            }
        }

        SendManyOperation stream() {
            return SendManyOperation.this;
        }

        /** The stream fails only when this has ended, and nothing of it may go meanwhile. */
        @Override
        protected void onStopped() {
            super.onStopped();
            over = true;
        }

        @Override
        public boolean isCancelled() {
            return over;
        }

        @Override
        protected boolean advance() {
            boolean done = super.advance();
            if (isStarted()) {
                stream().markStarted();
            }
            return done;
        }

        @Override
        protected void onOutcome(@Nullable Throwable error) {
            super.onOutcome(error);
            if (error == null) {
                onTaken();
            } else if (context.isUsable()) {
                stream().stop(stream().asOwnFailure(error));
            }
        }
    }

    /** The publisher's subscriber. Its plain fields are handed from one signal to the next. */
    private final class Source implements CoreSubscriber<Message> {
        private final AtomicReference<@Nullable Subscription> upstream = new AtomicReference<>();
        private int expected = 1;
        private int longest;
        private boolean done;

        /** A publisher that throws would else keep the stream open, and so hold up a close. */
        void subscribeTo(Flux<Message> messages) {
            try {
                messages.subscribe(this);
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
        public void onNext(Message message) {
            if (done || over) {
                Operators.onDiscard(message, sourceContext);
                return;
            }
            try {
                if (expected-- == 0) {
                    throw Exceptions.failWithOverflow("The publisher emitted more messages than were requested");
                }
                accept(message, outbound.detach(message));
            } catch (RuntimeException e) {
                Operators.onDiscard(message, sourceContext);
                cancel();
                onError(e);
                return;
            }
            longest = Math.max(longest, message.length());
            if (expected == 0) {
                requestMore();
            }
        }

        private void accept(Message emitted, Message message) {
            if (loop.canRunNow() && admitted && outbound.tryWrite(message)) {
                markStarted();
            } else {
                enqueue(new Element(emitted, message));
            }
        }

        private void enqueue(Element element) {
            element.prepare();
            waiting.incrementAndGet();
            element.submitAdmitted();
        }

        private void requestMore() {
            // The window is the loop's, and a stale reading does no harm.
            int bytes = Math.min(BATCH_BYTES, outbound.windowSize());
            int count = Math.max(1, Math.min(MAX_BATCH, bytes / (longest + Frames.MESSAGE_COST)));
            expected = count;
            longest = 0;
            if (waiting.get() <= count / 2) {
                request(count);
                return;
            }
            heldRequest.set(count);
            // The last message may have been taken just before the request was there to find.
            if (waiting.get() == 0) {
                releaseRequest();
            }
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
