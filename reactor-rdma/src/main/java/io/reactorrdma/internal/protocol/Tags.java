package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/**
 * Matches tagged messages with receives, the oldest of each first. Unmatched messages keep their part of the window.
 * Poller only; once that has ended, what is left can be taken under this lock.
 */
final class Tags {
    /** The inbox, which has the message that is still arriving. */
    interface Source {
        /** Returns that message, if it has a tag and is still wanted. */
        @Nullable
        Arrival arriving();

        void discardArriving();

        void onConsumed(Arrival arrival);

        void onDemand();
    }

    private final Link link;
    private final ReceiveWindow window;
    private final Source source;
    private final ArrayDeque<Arrival> unmatched = new ArrayDeque<>();
    private final Set<Receive> waiting = new LinkedHashSet<>();
    private int held;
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
    void onMessage(Arrival arrival, boolean oldest) {
        Receive receive = receiveFor(arrival.tag);
        if (receive != null) {
            source.onConsumed(arrival);
            receive.complete(arrival);
            return;
        }
        held += arrival.cost;
        if (oldest) {
            unmatched.addFirst(arrival);
        } else {
            unmatched.addLast(arrival);
        }
    }

    /** Fails the receives if the peer cannot send another byte until somebody takes an unmatched message. */
    void checkStuck() {
        Arrival arriving = source.arriving();
        int taken = held + (arriving == null || isAwaited(arriving.tag) ? 0 : arriving.cost);
        if (!waiting.isEmpty() && window.wanted() > window.size() - taken) {
            List.copyOf(waiting)
                    .forEach(receive -> receive.stop(new LimitException("No message with this tag can arrive: " + taken
                            + " bytes of messages with other tags fill the"
                            + " window. Receive or discard those, or raise receiveWindow.")));
        }
    }

    /** No more messages will come: because the peer has ended its stream, or for {@code cause}. */
    void end(@Nullable RdmaException cause) {
        if (!ended) {
            ended = true;
            cut = cause;
            List.copyOf(waiting).forEach(receive -> receive.stop(failure()));
        }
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
        Mono<Message> live = Call.mono(subscriber -> new Receive(subscriber, tag, ignore));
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
            protected Poller poller() {
                return link.poller();
            }

            @Override
            protected void start() {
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
        protected Poller poller() {
            return link.poller();
        }

        @Override
        protected void start() {
            found = find(tag, ignore, true);
            RdmaException failure = failure();
            if (found == null && failure != null) {
                throw failure;
            }
            if (found != null || ended) {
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

        void complete(Arrival arrival) {
            found = arrival;
            stop(null);
        }

        @Override
        protected void release() {
            if (poller().isCurrent()) {
                waiting.remove(this);
            }
        }

        @Override
        protected @Nullable Message result() {
            return found == null ? null : found.toMessage();
        }

        /** A cancel has crossed the message, which then waits for the next receive. */
        @Override
        protected void onDropped(Message dropped) {
            Arrival arrival = requireNonNull(found);
            poller().execute(() -> {
                arrival.cost = 0;
                onMessage(arrival, true);
            });
        }
    }
}
