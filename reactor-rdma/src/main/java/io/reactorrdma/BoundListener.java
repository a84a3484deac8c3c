package io.reactorrdma;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Acceptor;
import io.reactorrdma.internal.link.Acceptors;
import io.reactorrdma.internal.link.Seats;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.link.Station;
import io.reactorrdma.internal.link.Stations;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Guard;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.poller.LogThrottle;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.reactive.Served;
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
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;
import reactor.util.context.Context;

/** A subscription to {@code bind}, and then the listener: it runs a handler for each peer, and ends them all. */
final class BoundListener extends Call<Listener> implements Listener, Acceptors.Owner {
    private static final Logger LOG = Loggers.getLogger(Listener.class);

    private final Stations stations;
    private final Station home;
    private final Address wanted;
    private final Settings settings;
    private final BiConsumer<Acceptor.Request, BoundListener> accept;
    private final Seats seats;
    private final Latch ended = new Latch();
    private final LogThrottle untaken = new LogThrottle();
    private volatile @Nullable Acceptors acceptor;
    private volatile boolean stopping;

    // Guarded by this.
    private final Set<Served> served = new HashSet<>();
    private boolean unbound;

    /** Handlers that may be working through what a graceful close left them. Weak: one may wait for nothing at all. */
    private final Set<Disposable> outliving = Collections.newSetFromMap(new WeakHashMap<>());

    BoundListener(
            CoreSubscriber<? super Listener> subscriber,
            Stations stations,
            Address wanted,
            Settings settings,
            BiConsumer<Acceptor.Request, BoundListener> accept) {
        super(subscriber);
        this.stations = stations;
        this.wanted = wanted;
        this.settings = settings;
        this.accept = accept;
        home = stations.all().get(0);
        seats = new Seats(settings);
    }

    @Override
    protected Poller poller() {
        return home.poller();
    }

    @Override
    protected RdmaException endedError() {
        return Memories.disposed();
    }

    @Override
    protected void start() {
        Acceptors.bind(stations, home, wanted, settings, this);
    }

    @Override
    public void onBound(Acceptors bound) {
        acceptor = bound;
        stop(null);
    }

    @Override
    public void onFailed(RdmaException error) {
        stop(error);
    }

    @Override
    protected Listener result() {
        return this;
    }

    /** The bind runs its course, and its listener is then dropped. */
    @Override
    protected void onCancel() {}

    @Override
    protected void onDropped(Listener dropped) {
        dropped.dispose();
    }

    @Override
    public void onRequest(Acceptor.Request request) {
        accept.accept(request, this);
    }

    Seats seats() {
        return seats;
    }

    /** Runs the handler of a new peer, on the peer's poller. */
    void serve(Served peer, Supplier<? extends Publisher<Void>> handler) {
        if (!enlist(peer)) {
            peer.dispose();
            return;
        }
        peer.onHandlerStart();
        Disposable running = run(peer, handler);
        peer.onDispose().subscribe(null, Guard::report, () -> {
            peer.loss()
                    .ifPresent(why ->
                            seats.log().log(LOG::info, "Lost the client at " + peer.remoteAddress() + ". " + why));
            if (!peer.endedGracefully()) {
                Guard.run(running::dispose);
                logUntaken(peer);
            }
            endIf(() -> {
                served.remove(peer);
                if (!running.isDisposed()) {
                    outliving.add(running);
                }
            });
        });
    }

    private Disposable run(Served peer, Supplier<? extends Publisher<Void>> handler) {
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

    private void logUntaken(Served peer) {
        int count = peer.onHandlerGone();
        if (count > 0) {
            untaken.log(
                    LOG::warn,
                    "The handler for " + peer.remoteAddress() + " has ended, and never took " + count
                            + " messages that had arrived.");
        }
    }

    private static void log(Served peer, Throwable error) {
        if (error instanceof ConnectionClosedException) {
            LOG.debug("The handler for {} ended with its connection: {}", peer.remoteAddress(), error.getMessage());
        } else {
            LOG.warn("The handler for " + peer.remoteAddress() + " failed", error);
        }
    }

    private synchronized boolean enlist(Served peer) {
        return !stopping && !unbound && served.add(peer);
    }

    @Override
    public void onClosed() {
        endIf(() -> unbound = true);
    }

    /** Makes a change, and ends the listener if nothing is left of it then. */
    private void endIf(Runnable change) {
        boolean nothingLeft;
        synchronized (this) {
            change.run();
            nothingLeft = unbound && served.isEmpty();
        }
        if (nothingLeft) {
            ended.open(null);
        }
    }

    private List<Served> stopAccepting() {
        requireNonNull(acceptor).close();
        seats.close();
        synchronized (this) {
            stopping = true;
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
        Mono<Void> closing = ended.after(() -> {
            stopAccepting().forEach(peer -> peer.windDown(timeout));
            poller().execute(() -> {
                Timers.Timer timer = poller().timers().after(timeout, this::abort);
                ended.asMono().subscribe(null, Guard::report, () -> poller().execute(timer::cancel));
            });
        });
        return poller().watchdog().guard(closing, timeout, any -> true);
    }

    @Override
    public void dispose() {
        abort();
        List<Disposable> handlers;
        synchronized (this) {
            handlers = new ArrayList<>(outliving);
        }
        handlers.forEach(Disposable::dispose);
    }

    private void abort() {
        stopAccepting().forEach(Served::dispose);
    }

    @Override
    public boolean isDisposed() {
        return stopping || ended.isOpen();
    }

    @Override
    public Mono<Void> onDispose() {
        return ended.asMono();
    }

    @Override
    public String toString() {
        return "Listener[" + (acceptor == null ? wanted : address()) + "]";
    }
}
