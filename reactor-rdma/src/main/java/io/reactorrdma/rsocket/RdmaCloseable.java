package io.reactorrdma.rsocket;

import io.reactorrdma.Listener;
import io.reactorrdma.endpoint.Address;
import io.rsocket.Closeable;
import java.time.Duration;
import java.util.Set;
import reactor.core.publisher.Mono;

/** A bound RSocket server, and its connections. */
@SuppressWarnings("exports") // whoever uses this requires RSocket, and nobody else should have to
public final class RdmaCloseable implements Closeable {
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private final Listener listener;
    private final Set<FrameConnection> connections;
    private volatile boolean closing;

    RdmaCloseable(Listener listener, Set<FrameConnection> connections) {
        this.listener = listener;
        this.connections = connections;
    }

    /** Returns the address that clients connect to, with the port that was picked if 0 was asked for. */
    public Address address() {
        return listener.address();
    }

    /**
     * Stops accepting, and closes each connection behind the frames sent so far; requests that have no answer yet fail.
     * Aborts what is left after {@code timeout}. Completes when the address is free.
     */
    public Mono<Void> close(Duration timeout) {
        return listener.close(timeout).doFirst(() -> {
            closing = true;
            // The listener does not know of the frames that still wait above a connection.
            connections.forEach(FrameConnection::finishSending);
        });
    }

    /** Starts a {@link #close} of at most ten seconds. */
    @Override
    public void dispose() {
        close(CLOSE_TIMEOUT).subscribe();
    }

    @Override
    public boolean isDisposed() {
        return closing || listener.isDisposed();
    }

    @Override
    public Mono<Void> onClose() {
        return listener.onDispose();
    }
}
