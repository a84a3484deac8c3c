package io.reactorrdma.internal.protocol;

import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.wire.Frames;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/**
 * Matches tagged messages with receives, the oldest of each first. Unmatched messages keep their part of the window.
 * Poller only, but for what is under this lock: a cancel gives a message back on its own thread, and what is left
 * when the poller has ended can still be taken.
 */
final class Tags {
    /** The inbox, which has the message that is still arriving. */
    interface Source {
        /** Returns that message, if it has a tag and is still wanted. */
        @Nullable
        Arrival arriving();

        void discardArriving();

        /** Returns whether anybody takes the messages that have no tag. */
        boolean hasSubscriber();

        void onConsumed(Arrival arrival);

        void onDemand();
    }

    private final Link link;
    private final ReceiveWindow window;
    private final Source source;
    private final Set<Arrival> unmatched = new TreeSet<>(Comparator.comparingLong(arrival -> arrival.sequence));
    private final Set<Receive> waiting = new LinkedHashSet<>();
    private long held;
    private long arrivals;
    private long progress;

    /** Messages that a receive has, and its subscriber has not. */
    private int unemitted;

    /** What cancels have given back, and the window has not heard of. */
    private long returned;

    private boolean anyReturned;
    private long lastTag;
    private long lastIgnore;
    private boolean ended;
    private @Nullable RdmaException cut;

    Tags(Link link, ReceiveWindow window, Source source) {
        this.link = link;
        this.window = window;
        this.source = source;
    }

    private static boolean matches(long tag, long wanted, long ignore) {
        return ((tag ^ wanted) & ~ignore) == 0;
    }

    private @Nullable Receive receiveFor(long tag) {
        for (Receive receive : waiting) {
            if (matches(tag, receive.tag, receive.ignore) && !receive.isCancelled()) {
                return receive;
            }
        }
        return null;
    }

    boolean isAwaited(long tag) {
        return receiveFor(tag) != null;
    }

    /** Takes a whole message, which owns its bytes. */
    void onMessage(Arrival arrival) {
        takeInReturned();
        arrival.sequence = arrivals++;
        Receive receive = matchOrHold(arrival);
        if (receive != null) {
            receive.stop(null);
        }
    }

    private synchronized @Nullable Receive matchOrHold(Arrival arrival) {
        Receive receive = receiveFor(arrival.tag);
        if (receive != null) {
            source.onConsumed(arrival);
            receive.match(arrival);
        } else {
            // Its fragments counted as consumed for as long as a receive waited for it.
            int charged = arrival.cost;
            window.holdBack(hold(arrival) - charged);
        }
        return receive;
    }

    /** Returns what the message now costs, which is all of it. */
    private int hold(Arrival arrival) {
        arrival.cost = arrival.length + Frames.MESSAGE_COST;
        held += arrival.cost;
        unmatched.add(arrival);
        return arrival.cost;
    }

    /** Charges for what cancels have given back, and offers it to the receives that wait, before anything newer. */
    private void takeInReturned() {
        List<Receive> matched;
        synchronized (this) {
            if (!anyReturned) {
                return;
            }
            anyReturned = false;
            chargeReturned();
            matched = waiting.stream().filter(Receive::tryMatch).toList();
            matched.forEach(waiting::remove);
        }
        matched.forEach(receive -> receive.stop(null));
        link.wake(); // to see whether the others are stuck
    }

    private synchronized void chargeReturned() {
        window.holdBack(returned);
        returned = 0;
    }

    /** Returns a number that grows whenever a receive takes or emits a message. */
    synchronized long progress() {
        return progress;
    }

    /** Returns whether a message waits for a subscriber's demand, or for the last receive to be repeated. */
    synchronized boolean mayBeWanted() {
        return unemitted > 0 || (progress > 0 && find(lastTag, lastIgnore, false) != null);
    }

    private synchronized void onEmitted() {
        progress++;
        unemitted--;
    }

    /** Fails the receives if the peer cannot send another byte until somebody takes a message that nobody wants. */
    void checkStuck() {
        if (waiting.isEmpty()) {
            return;
        }
        takeInReturned();
        long taken = source.hasSubscriber() ? Math.min(unmatchedCost(), window.unconsumed()) : window.unconsumed();
        if (window.wanted() > window.size() - taken && !window.borrow()) {
            List.copyOf(waiting)
                    .forEach(receive -> receive.stop(new LimitException("No message with this tag can arrive: " + taken
                            + " bytes of messages with other tags, or with none, fill the"
                            + " window. Receive or discard those, or raise "
                            + (window.isAtLimit() ? "receiveWindow." : "memoryBudget."))));
        }
    }

    synchronized int unmatchedCount() {
        return unmatched.size();
    }

    private synchronized long unmatchedCost() {
        Arrival arriving = source.arriving();
        return held + (arriving == null || isAwaited(arriving.tag) ? 0 : arriving.cost);
    }

    /** No more messages will come: because the peer has ended its stream, or for {@code cause}. */
    void end(@Nullable RdmaException cause) {
        if (!ended) {
            takeInReturned();
            ended = true;
            cut = cause;
        }
        List.copyOf(waiting).forEach(receive -> receive.stop(failure()));
    }

    private @Nullable RdmaException failure() {
        return cut == null
                ? null
                : new ConnectionClosedException(
                        String.valueOf(cut.getMessage()), RdmaException.Outcome.NOT_PERFORMED, cut);
    }

    private synchronized @Nullable Arrival find(long tag, long ignore, boolean takes) {
        for (Iterator<Arrival> all = unmatched.iterator(); all.hasNext(); ) {
            Arrival arrival = all.next();
            if (matches(arrival.tag, tag, ignore)) {
                if (takes) {
                    all.remove();
                    held -= arrival.cost;
                    if (!ended) {
                        chargeReturned(); // this may be one of them
                        source.onConsumed(arrival);
                    }
                }
                return arrival;
            }
        }
        return null;
    }

    private @Nullable Arrival findArriving(long tag, long ignore) {
        Arrival arriving = source.arriving();
        return arriving != null && matches(arriving.tag, tag, ignore) && !isAwaited(arriving.tag) ? arriving : null;
    }

    Mono<Message> receive(long tag, long ignore) {
        Mono<Message> afterwards = Mono.defer(() -> {
            Arrival found = find(tag, ignore, true);
            RdmaException failure = failure();
            return found != null ? Mono.just(found.toMessage()) : failure == null ? Mono.empty() : Mono.error(failure);
        });
        Mono<Message> live = Call.<Message>mono(subscriber -> new Receive(subscriber, tag, ignore))
                .doOnNext(message -> onEmitted());
        return Mono.defer(() -> link.poller().hasEnded() ? afterwards : live);
    }

    Mono<Envelope> peek(long tag, long ignore) {
        return onPoller(() -> {
            Arrival whole = find(tag, ignore, false);
            Arrival found = whole != null ? whole : findArriving(tag, ignore);
            return found == null ? null : found.toEnvelope();
        });
    }

    Mono<Boolean> discard(long tag, long ignore) {
        return onPoller(() -> {
            if (find(tag, ignore, true) != null) {
                return true;
            }
            boolean arriving = findArriving(tag, ignore) != null;
            if (arriving) {
                source.discardArriving();
            }
            return arriving;
        });
    }

    private <T> Mono<T> onPoller(Supplier<@Nullable T> action) {
        Mono<T> live = Call.mono(subscriber -> new Call<T>(subscriber) {
            private @Nullable T found;

            @Override
            protected Link owner() {
                return link;
            }

            @Override
            protected Poller poller() {
                return link.poller();
            }

            @Override
            protected void start() {
                takeInReturned();
                found = action.get();
                stopSoon();
            }

            @Override
            protected @Nullable T result() {
                return found;
            }
        });
        return Mono.defer(() -> link.poller().hasEnded() ? Mono.justOrEmpty(action.get()) : live);
    }

    private final class Receive extends Call<Message> {
        private final long tag;
        private final long ignore;
        private @Nullable Arrival found;

        Receive(CoreSubscriber<? super Message> subscriber, long tag, long ignore) {
            super(subscriber);
            this.tag = tag;
            this.ignore = ignore;
        }

        @Override
        protected Link owner() {
            return link;
        }

        @Override
        protected Poller poller() {
            return link.poller();
        }

        @Override
        protected void start() {
            takeInReturned();
            boolean matched = tryMatch();
            RdmaException failure = failure();
            if (!matched && failure != null) {
                throw failure;
            }
            if (matched || ended) {
                markStarted();
                stopSoon();
                return;
            }
            if (waiting.size() >= link.settings().maxPendingOperations()) {
                throw new LimitException(waiting.size() + " tagged receives wait already. Limit their concurrency, or"
                        + " raise maxPendingOperations.");
            }
            waiting.add(this);
            source.onDemand();
            link.wake(); // to see whether it is stuck
        }

        boolean tryMatch() {
            synchronized (Tags.this) {
                Arrival arrival = isCancelled() ? null : find(tag, ignore, true);
                if (arrival != null) {
                    match(arrival);
                }
                return arrival != null;
            }
        }

        /** Under the lock, in which this was seen not to be cancelled. */
        void match(Arrival arrival) {
            found = arrival;
            progress++;
            unemitted++;
            lastTag = tag;
            lastIgnore = ignore;
        }

        @Override
        protected void release() {
            if (poller().isCurrent()) {
                waiting.remove(this);
            }
        }

        @Override
        protected @Nullable Message result() {
            synchronized (Tags.this) {
                return found == null ? null : found.toMessage();
            }
        }

        @Override
        protected void onCancelling() {
            giveBack();
        }

        @Override
        protected void onDropped(Message dropped) {
            giveBack();
        }

        /** A cancel has crossed the message, which is back in its place before the cancel returns. */
        private void giveBack() {
            synchronized (Tags.this) {
                if (found == null) {
                    return;
                }
                returned += hold(found);
                anyReturned = true;
                found = null;
                unemitted--;
            }
            poller().execute(Tags.this::takeInReturned);
        }
    }
}
