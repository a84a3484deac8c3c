package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.rsocket.Closeable;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Mono;

/** A bound RSocket server, and its connections. */
@SuppressWarnings("exports") // whoever uses this requires RSocket, and nobody else should have to
public final class RdmaCloseable implements Closeable {
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final Listener listener;
    private final ServedConnections connections;

    RdmaCloseable(Listener listener, ServedConnections connections) {
        this.listener = listener;
        this.connections = connections;
    }

    /** Returns the address that clients connect to, with the port that was picked if 0 was asked for. */
    public Address address() {
        return listener.address();
    }

    /**
     * Refuses new clients and requests, answers the requests that it has, and closes each connection. Streams and
     * channels that have not ended after half of {@code timeout} are failed. Aborts what is left after {@code timeout}.
     * Completes when the address is free. Cancelling does not stop it.
     */
    @CheckReturnValue
    public Mono<Void> close(Duration timeout) {
        requireNonNull(timeout, "timeout");
        return Mono.defer(() -> {
            long began = System.nanoTime();
            CompletableFuture<Void> closed = connections
                    .drain(timeout.dividedBy(2))
                    .take(timeout)
                    .then(Mono.defer(() -> listener.close(timeout.minusNanos(System.nanoTime() - began))))
                    .toFuture();
            return Mono.fromFuture(closed, true);
        });
    }

    /** Starts a {@link #close} of at most ten seconds. */
    @Override
    public void dispose() {
        close(CLOSE_TIMEOUT).subscribe();
    }

    @Override
    public boolean isDisposed() {
        return connections.isClosing() || listener.isDisposed();
    }

    @Override
    @CheckReturnValue
    public Mono<Void> onClose() {
        return listener.onDispose();
    }
}
