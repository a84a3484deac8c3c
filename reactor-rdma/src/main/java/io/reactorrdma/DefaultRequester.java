package io.reactorrdma;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.loop.TimerQueue;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.metrics.RequesterCounters;
import io.reactorrdma.internal.reactive.BlockingSpin;
import io.reactorrdma.internal.reactive.ConnectionPool;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Gives each request to a connection of its pool, and to another if that did not perform it. */
final class DefaultRequester implements Requester {
    private final ConnectionPool pool;
    private final Settings settings;
    private final Scheduler timer;
    private final RequesterCounters counters;
    private final Disposable untilRdmaEnds;
    /** The requests that have not ended. */
    private final AtomicInteger pending = new AtomicInteger();

    private final VoidPromise drained = new VoidPromise();
    private final VoidPromise closed = new VoidPromise();
    private final AtomicBoolean closing = new AtomicBoolean();

    DefaultRequester(
            List<Address> addresses,
            Function<Address, Mono<Connection>> connector,
            Settings settings,
            Scheduler timer,
            RequesterCounters counters,
            Mono<Void> rdmaEnd) {
        if (addresses.isEmpty()) {
            throw new InvalidArgumentException("A requester has no server to ask. Give it at least one address.");
        }
        this.settings = settings;
        this.timer = timer;
        this.counters = counters;
        ConnectionPool made = new ConnectionPool(
                addresses, connector, timer, settings.connectTimeout(), new ConnectionPool.Listener() {
                    @Override
                    public void onConnections(int change) {
                        counters.connections.add(change);
                    }

                    @Override
                    public void onConnectFailed() {
                        counters.failedConnects.increment();
                    }
                });
        pool = made;
        untilRdmaEnds = rdmaEnd.onErrorComplete().subscribe(null, null, made::close);
    }

    @Override
    public Mono<Message> request(Message message) {
        requireNonNull(message, "message");
        return BlockingSpin.around(Mono.using(() -> admit(message), Request::send, request -> leave()));
    }

    private Request admit(Message message) {
        // Counted before the look, so that we see a close or it sees us.
        boolean fits = pending.incrementAndGet() <= settings.maxPendingOperations();
        if (fits && !closing.get()) {
            return new Request(message);
        }
        leave();
        throw fits
                ? ended()
                : new LimitException(settings.maxPendingOperations()
                        + " requests are pending already. Limit their concurrency, or raise maxPendingOperations.");
    }

    private void leave() {
        if (pending.decrementAndGet() == 0 && closing.get()) {
            drained.complete(null);
        }
    }

    private static RdmaException ended() {
        return new InvalidStateException("This requester is closed, or its Rdma is disposed. Make a new one.");
    }

    @Override
    public Mono<Void> close() {
        return MonoPromise.after(() -> {
            if (!closing.getAndSet(true)) {
                if (pending.get() == 0) {
                    drained.complete(null);
                }
                MonoPromise.of(drained)
                        .timeout(
                                Duration.ofNanos(TimerQueue.nanos(settings.closeTimeout())),
                                Mono.error(this::tooSlow),
                                timer)
                        .then(Mono.defer(() -> Mono.when(pool.close().stream()
                                .map(DefaultRequester::close)
                                .toList())))
                        .subscribe(null, this::end, () -> end(null));
            }
            return closed;
        });
    }

    /** Every request has ended, so nothing is lost with a connection that is. */
    private static Mono<Void> close(Connection connection) {
        return connection.close().onErrorComplete();
    }

    private RdmaException tooSlow() {
        return new RdmaTimeoutException(
                pending + " requests had not ended " + settings.closeTimeout().toMillis()
                        + " ms after the requester was closed, so they were aborted."
                        + " Wait for them first, or raise closeTimeout.",
                RdmaException.Outcome.UNKNOWN);
    }

    private void end(@Nullable Throwable failure) {
        closing.set(true);
        untilRdmaEnds.dispose();
        pool.close().forEach(Connection::dispose);
        closed.complete(failure);
    }

    @Override
    public void dispose() {
        end(
                pending.get() == 0
                        ? null
                        : new ConnectionClosedException(
                                "The requester was disposed before its requests had ended.",
                                RdmaException.Outcome.UNKNOWN,
                                null));
    }

    @Override
    public boolean isDisposed() {
        return closing.get() || pool.isClosed();
    }

    /** One subscription, which tries one thing at a time. */
    private final class Request {
        private final Message message;
        private long waitedNanos;

        Request(Message message) {
            this.message = message;
        }

        Mono<Message> send() {
            ConnectionPool.Link link = pool.pick();
            if (link == null) {
                return awaitLink().then(Mono.defer(this::send));
            }
            return link.request(message).onErrorResume(ConnectionClosedException.class, error -> {
                link.retire(String.valueOf(error.getMessage()));
                if (error.outcome() != RdmaException.Outcome.NOT_PERFORMED) {
                    return Mono.error(error);
                }
                counters.retries.increment();
                return send();
            });
        }

        /** All its waits together have the connect timeout. */
        private Mono<Void> awaitLink() {
            long left = TimerQueue.nanos(settings.connectTimeout()) - waitedNanos;
            Mono<Void> untilLink = Mono.defer(() -> {
                        VoidPromise change = pool.nextChange();
                        if (pool.isClosed()) {
                            return Mono.error(ended());
                        }
                        return pool.pick() != null
                                ? Mono.just(true)
                                : MonoPromise.of(change).thenReturn(false);
                    })
                    .repeat()
                    .any(found -> found)
                    .then()
                    .timeout(Duration.ofNanos(Math.max(0, left)), Mono.error(this::noServer), timer);
            return Mono.using(
                    () -> {
                        counters.waiting.increment();
                        return timer.now(TimeUnit.NANOSECONDS);
                    },
                    since -> untilLink,
                    since -> {
                        counters.waiting.decrement();
                        waitedNanos += timer.now(TimeUnit.NANOSECONDS) - since;
                    });
        }

        private RdmaException noServer() {
            return new ConnectFailedException("No server took the request within "
                    + settings.connectTimeout().toMillis() + " ms. " + pool.describe());
        }
    }
}
