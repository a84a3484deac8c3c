package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Operation;
import io.reactorrdma.internal.poller.Guard;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.wire.Frames;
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
 * Sends what a publisher emits. On the poller, with credit at hand, a message goes straight into the open transfer;
 * any other waits in the outbox, and those that wait hold back the next request.
 */
final class SendStream extends Call<Void> {
    private static final int MAX_BATCH = 256;

    /** About how much to have in hand, so that long messages are asked for one at a time. */
    private static final int BATCH_BYTES = 256 << 10;

    private final Outbox outbox;
    private final Poller poller;

    /** With the outbox as a key, by which the inbox knows a stream that it feeds. */
    private final Context sourceContext;

    private final Source source = new Source();
    private final AtomicInteger waiting = new AtomicInteger();

    /** The request to make when no message waits any more, or 0. */
    private final AtomicInteger heldRequest = new AtomicInteger();

    /** Set when no more of the stream may be sent. */
    private volatile boolean over;

    // The poller's.
    private boolean admitted;
    private boolean sourceEnded;
    private @Nullable Throwable sourceFailure;

    private SendStream(CoreSubscriber<? super Void> subscriber, Outbox outbox) {
        super(subscriber);
        this.outbox = outbox;
        poller = outbox.link().poller();
        sourceContext = context().put(outbox, true);
    }

    static Mono<Void> of(Outbox outbox, Publisher<Message> messages) {
        Flux<Message> flux = Flux.from(messages);
        return new Mono<Void>() {
            @Override
            public void subscribe(CoreSubscriber<? super Void> subscriber) {
                SendStream stream = new SendStream(subscriber, outbox);
                // On this thread, so that a few short messages, emitted at once, stay ahead of the caller's next send.
                if (stream.subscribe()) {
                    flux.subscribe(stream.source);
                }
            }
        };
    }

    @Override
    protected Link owner() {
        return outbox.link();
    }

    @Override
    protected Poller poller() {
        return poller;
    }

    /** Already here, so that a stream that is refused takes nothing from its publisher. */
    @Override
    protected void prepare() {
        outbox.checkOpen();
    }

    @Override
    protected void start() {
        try {
            outbox.checkOpen();
            outbox.streams().admit(this);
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
        if (admitted) {
            outbox.link().wake();
        }
    }

    /** Takes back the messages that still wait. */
    @Override
    protected void onStopped() {
        over = true;
        for (Operation operation :
                waiting.get() == 0 ? List.<Operation>of() : outbox.messages().unposted()) {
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
    private final class Element extends Send {
        private final Message emitted;

        Element(Message emitted, Message message) {
            super(Send.NOBODY, outbox, message);
            this.emitted = emitted;
        }

        @Override
        protected void release() {
            super.release();
            if (!isWhole()) {
                Operators.onDiscard(emitted, sourceContext);
            }
        }

        SendStream stream() {
            return SendStream.this;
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
            } else if (outbox.link().isUsable()) {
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
                poller().execute(() -> stop(e));
            }
        }

        void cancel() {
            Subscription subscription = upstream.getAndSet(Operators.cancelledSubscription());
            if (subscription != null) {
                Guard.run(subscription::cancel);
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
                accept(message, outbox.detach(message));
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
            if (poller.canRunNow() && admitted && outbox.tryPack(message)) {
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
            // The window is the poller's, and a stale reading does no harm.
            int bytes = Math.min(BATCH_BYTES, outbox.window().size());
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
                poller().execute(() -> {
                    sourceEnded = true;
                    sourceFailure = error;
                    endIfDrained();
                });
            }
        }
    }
}
