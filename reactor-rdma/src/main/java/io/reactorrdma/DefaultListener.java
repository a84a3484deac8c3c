package io.reactorrdma;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.AcceptorGroup;
import io.reactorrdma.internal.bootstrap.ConnectionLimiter;
import io.reactorrdma.internal.bootstrap.ConnectionRequest;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.reactive.AcceptedChild;
import io.reactorrdma.internal.reactive.MonoPollerTask;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;
import reactor.util.context.Context;

/** A bound address: it runs a handler for each peer, and ends them all. */
final class DefaultListener implements Listener, AcceptorGroup.Owner {
    private static final Logger LOG = Loggers.getLogger(Listener.class);

    private final PollerGroup pollers;
    private final PollerContext home;
    private final Consumer<Listener> onBound;
    private final Consumer<RdmaException> onFailed;
    private final Address wanted;

    private final BiConsumer<ConnectionRequest, DefaultListener> accept;
    private final ConnectionLimiter limiter;
    private final VoidPromise ended = new VoidPromise();
    private final LogThrottle untaken = new LogThrottle();
    private volatile @Nullable AcceptorGroup acceptor;
    private volatile boolean stopping;

    // Guarded by this.
    private final Set<AcceptedChild> served = new HashSet<>();
    private boolean unbound;

    /** The timeout of a close, until that is up or a dispose comes. */
    private @Nullable Duration drain;

    /** Handlers that may be working through what a graceful close left them. Weak: one may wait for nothing at all. */
    private final Set<Disposable> outliving = Collections.newSetFromMap(new WeakHashMap<>());

    private DefaultListener(
            PollerGroup pollers,
            PollerContext home,
            Address wanted,
            Settings settings,
            BiConsumer<ConnectionRequest, DefaultListener> accept,
            Consumer<Listener> onBound,
            Consumer<RdmaException> onFailed) {
        this.onBound = onBound;
        this.onFailed = onFailed;
        this.pollers = pollers;
        this.wanted = wanted;

        this.accept = accept;
        this.home = home;
        limiter = new ConnectionLimiter(settings, this::endIfNothingIsLeft);
    }

    /** The bind runs its course, and after a cancel its listener is disposed. */
    static Mono<Listener> bind(
            PollerGroup pollers,
            Address wanted,
            Settings settings,
            boolean servesConnections,
            BiConsumer<ConnectionRequest, DefaultListener> accept) {
        PollerContext home = pollers.all().get(0);
        return MonoPollerTask.of(
                home.poller(),
                (done, failed) -> AcceptorGroup.bind(
                        pollers.resolver(),
                        () -> pollers.next(settings),
                        home,
                        wanted,
                        settings,
                        servesConnections,
                        new DefaultListener(pollers, home, wanted, settings, accept, done, failed)));
    }

    @Override
    public void onBound(AcceptorGroup bound) {
        acceptor = bound;
        onBound.accept(this);
    }

    @Override
    public void onFailed(RdmaException error) {
        onFailed.accept(error);
    }

    @Override
    public void onRequest(ConnectionRequest request) {
        accept.accept(request, this);
    }

    ConnectionLimiter limiter() {
        return limiter;
    }

    /** Runs the handler of a new peer, on the peer's poller. */
    void serve(AcceptedChild peer, Supplier<? extends Publisher<Void>> handler) {
        Duration lateFor;
        boolean isEnlisted;
        synchronized (this) {
            // A client may have been told that it is connected just before a drain began, and have sent a request.
            lateFor = drain;
            isEnlisted = (!stopping || drain != null) && served.add(peer);
        }
        if (!isEnlisted) {
            peer.dispose();
            return;
        }
        peer.onHandlerStart();
        Disposable running = run(peer, handler);
        if (lateFor != null) {
            peer.windDown(lateFor);
        }
        peer.onDispose().subscribe(null, SafeRunner::report, () -> {
            peer.loss()
                    .ifPresent(why ->
                            limiter.log().log(LOG::info, "Lost the client at " + peer.remoteAddress() + ". " + why));
            if (!peer.endedGracefully()) {
                SafeRunner.run(running::dispose);
                logUntaken(peer);
            }
            synchronized (this) {
                served.remove(peer);
                if (!running.isDisposed()) {
                    outliving.add(running);
                }
            }
            endIfNothingIsLeft();
        });
    }

    private Disposable run(AcceptedChild peer, Supplier<? extends Publisher<Void>> handler) {
        Consumer<Throwable> onError = error -> {
            log(peer, error);
            peer.onHandlerEnd(error);
        };
        try {
            return Flux.defer(handler)
                    .doOnCancel(() -> {
                        if (peer.endedGracefully()) {
                            logUntaken(peer);
                        }
                    })
                    .doFinally(signal -> peer.onHandlerGone())
                    .contextWrite(Context.of(peer, true))
                    .subscribe(null, onError, () -> peer.onHandlerEnd(null));
        } catch (Throwable fatal) {
            onError.accept(fatal); // Reactor throws a linkage error instead of signalling it
            return Disposables.disposed();
        }
    }

    private void logUntaken(AcceptedChild peer) {
        int count = peer.onHandlerGone();
        if (count > 0) {
            untaken.log(
                    LOG::warn,
                    "The handler for " + peer.remoteAddress() + " has ended, and never took " + count
                            + " messages that had arrived.");
        }
    }

    private static void log(AcceptedChild peer, Throwable error) {
        if (error instanceof ConnectionClosedException) {
            LOG.debug("The handler for {} ended with its connection: {}", peer.remoteAddress(), error.getMessage());
        } else {
            LOG.warn("The handler for " + peer.remoteAddress() + " failed", error);
        }
    }

    @Override
    public void onClosed() {
        limiter.close();
        synchronized (this) {
            unbound = true;
        }
        endIfNothingIsLeft();
    }

    private void endIfNothingIsLeft() {
        boolean nothingLeft;
        synchronized (this) {
            // The limiter also knows of a client that has been told that it is connected, and is not yet served.
            nothingLeft = unbound && served.isEmpty() && limiter.isEmpty();
        }
        if (nothingLeft) {
            ended.complete(null);
        }
    }

    /** Returns the peers so far. One that comes later is drained within the timeout, or ended if there is none. */
    private List<AcceptedChild> stopAccepting(@Nullable Duration drainTimeout) {
        requireNonNull(acceptor).close();
        limiter.close();
        synchronized (this) {
            stopping = true;
            drain = drainTimeout;
            return List.copyOf(served);
        }
    }

    @Override
    public Address address() {
        return requireNonNull(acceptor).address();
    }

    @Override
    public Mono<Void> close(Duration timeout) {
        requireNonNull(timeout, "timeout");
        Poller poller = home.poller();
        Mono<Void> closing = MonoPromise.after(() -> {
            stopAccepting(timeout).forEach(peer -> peer.windDown(timeout));
            poller.execute(() -> {
                ScheduledTask timer = poller.schedule(timeout, () -> onDrainTimeout(timeout));
                ended.addListener(failure -> poller.execute(timer::cancel));
            });
            return ended;
        });
        return pollers.watchdog()
                .guard(
                        closing,
                        timeout,
                        () -> pollers.all().stream()
                                .anyMatch(one -> one.poller().isBlocked()));
    }

    private void onDrainTimeout(Duration timeout) {
        List<AcceptedChild> left = stopAccepting(null);
        if (!left.isEmpty()) {
            LOG.warn("The listener at " + address() + " has not drained within " + timeout.toMillis() + " ms, so "
                    + left.size() + " connections are aborted, with any requests in hand. Give close more time.");
        }
        left.forEach(AcceptedChild::onDrainTimeout);
    }

    @Override
    public void dispose() {
        stopAccepting(null).forEach(AcceptedChild::dispose);
        List<Disposable> handlers;
        synchronized (this) {
            handlers = new ArrayList<>(outliving);
        }
        handlers.forEach(Disposable::dispose);
    }

    @Override
    public boolean isDisposed() {
        return stopping || ended.isDone();
    }

    @Override
    public Mono<Void> onDispose() {
        return MonoPromise.of(ended);
    }

    @Override
    public String toString() {
        return "Listener[" + (acceptor == null ? wanted : address()) + "]";
    }
}
