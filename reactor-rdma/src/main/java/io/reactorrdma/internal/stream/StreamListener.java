package io.reactorrdma.internal.stream;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.AcceptorGroup;
import io.reactorrdma.internal.bootstrap.ConnectionLimiter;
import io.reactorrdma.internal.bootstrap.ConnectionRequest;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.StreamRoutes;
import io.reactorrdma.internal.reactive.ClientConnect;
import io.reactorrdma.internal.reactive.ConnectionSetup;
import io.reactorrdma.internal.reactive.DefaultConnection;
import io.reactorrdma.internal.reactive.Recorder;
import io.reactorrdma.internal.reactive.ServerAccept;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * Listens for byte streams beside a TCP address, and holds them until they are accepted. They outlive it. Any thread.
 */
public final class StreamListener {
    private static final Logger LOG = Loggers.getLogger(StreamListener.class);

    private static final Map<String, String> WARM_UP = Map.of("warm-up", "");

    private final ConnectionSetup setup;
    private final ConnectionLimiter limiter;
    private final PollerContext home;
    private final Supplier<PollerContext> servers;
    private final InetSocketAddress bound;
    private final int backlog;
    private final Runnable onAcceptable;
    private volatile List<InetAddress> cards = List.of();

    // Guarded by this.
    private final List<AcceptorGroup> acceptors = new ArrayList<>();
    private final ArrayDeque<ByteStream> waiting = new ArrayDeque<>();
    private boolean isClosed;

    /**
     * Where it runs.
     *
     * @param home the poller that listens
     * @param servers gives the poller of each stream
     */
    public record Pollers(PollerGroup group, Recorder recorder, PollerContext home, Supplier<PollerContext> servers) {}

    /** {@code onAcceptable} runs on any poller. */
    public StreamListener(Pollers pollers, InetSocketAddress bound, int backlog, Runnable onAcceptable) {
        setup = new ConnectionSetup(
                pollers.group, ByteStream.settings().connectTimeout(Duration.ofMinutes(1)), pollers.recorder);
        limiter = new ConnectionLimiter(setup.settings(), () -> {});
        home = pollers.home;
        servers = pollers.servers;
        this.bound = bound;
        this.backlog = Math.max(1, backlog);
        this.onAcceptable = onAcceptable;
    }

    /** Listens on the named address, or fails; or, without one, wherever it can. */
    public Mono<Void> listen(StreamRoutes routes, @Nullable Address named) {
        Mono<Void> listening = Mono.fromCallable(() -> {
                    cards = routes.cards();
                    return named != null ? List.of(StreamRoutes.complete(named, bound)) : routes.beside(bound);
                })
                .subscribeOn(
                        Schedulers.fromExecutor(setup.pollers().memoryManager().worker()))
                .flatMapIterable(all -> all)
                .concatMapDelayError(address -> listenOn(address).doOnSuccess(nothing -> {
                    if (named == null && !Addresses.isShm(address)) {
                        warmUp(address);
                    }
                }))
                .then();
        return named != null
                ? listening
                : listening
                        .doOnError(
                                error -> LOG.warn("Some clients of {} will stay on TCP. {}", bound, error.getMessage()))
                        .onErrorComplete();
    }

    private Mono<Void> listenOn(Address address) {
        return Mono.create(sink -> AcceptorGroup.bind(
                setup.pollers().resolver(), servers, home, address, setup.settings(), true, new AcceptorGroup.Owner() {
                    @Override
                    public void onBound(AcceptorGroup group) {
                        if (!keep(group)) {
                            group.closeNow();
                        }
                        sink.success();
                    }

                    @Override
                    public void onFailed(RdmaException error) {
                        sink.error(error);
                    }

                    @Override
                    public void onRequest(ConnectionRequest request) {
                        ServerAccept.start(
                                setup,
                                request,
                                limiter,
                                StreamListener.this::admit,
                                connection -> onOpen(connection, request.pollerContext()));
                    }

                    @Override
                    public void onClosed() {}
                }));
    }

    /** A first client would wait for the card to open and for classes to load, and it gives us only 200 ms. */
    private void warmUp(Address onCard) {
        InetAddress host = bound.getAddress().isAnyLocalAddress()
                ? cards.stream().findFirst().orElse(bound.getAddress())
                : bound.getAddress();
        Address own = Addresses.of(onCard.scheme(), host.getHostAddress(), onCard.port(), onCard);
        ClientConnect.of(setup, () -> home, own, WARM_UP)
                .flatMap(Connection::close)
                .onErrorComplete()
                .subscribe();
    }

    private synchronized boolean keep(AcceptorGroup group) {
        return !isClosed && acceptors.add(group);
    }

    private synchronized Mono<Void> admit(ConnectRequest request) {
        if (request.metadata().equals(WARM_UP)) {
            return Mono.empty();
        }
        if (StreamEnds.of(request.metadata(), request.remoteAddress()).isEmpty()) {
            return request.reject("A Netty channel must tell its addresses.");
        }
        return waiting.size() < backlog ? Mono.empty() : request.reject("Its backlog is full.");
    }

    private void onOpen(DefaultConnection connection, PollerContext on) {
        if (connection.metadata().equals(WARM_UP)) {
            connection.close().onErrorComplete().subscribe();
            return;
        }
        StreamEnds ends =
                StreamEnds.of(connection.metadata(), connection.remoteAddress()).orElseThrow();
        boolean isCredible = connection.transport() == Transport.SHM || cards.contains(ends.server());
        InetSocketAddress local = isCredible && bound.getAddress().isAnyLocalAddress()
                ? new InetSocketAddress(ends.server(), bound.getPort())
                : bound;
        ByteStream stream = new ByteStream(connection, on, local, ends.client());
        if (hold(stream)) {
            onAcceptable.run();
        } else {
            stream.abort();
        }
    }

    private synchronized boolean hold(ByteStream stream) {
        return !isClosed && waiting.add(stream);
    }

    public synchronized boolean isAcceptable() {
        return !waiting.isEmpty();
    }

    /** Returns the stream that has waited longest, or null. */
    public synchronized @Nullable ByteStream accept() {
        return waiting.poll();
    }

    /** On its own poller, the addresses are free when this returns. */
    public void close() {
        List<AcceptorGroup> open;
        synchronized (this) {
            isClosed = true;
            open = List.copyOf(acceptors);
            acceptors.clear();
            waiting.forEach(ByteStream::abort);
            waiting.clear();
        }
        open.forEach(home.poller().inEventLoop() ? AcceptorGroup::closeNow : AcceptorGroup::close);
        limiter.close();
    }
}
