package io.reactorrdma;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import java.time.Duration;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/**
 * A bound address, and the connections or endpoints that were accepted on it.
 *
 * <pre>{@code
 * Listener server = RdmaServer.create(rdma).handle(handler).bindNow("rdma://0.0.0.0:7471");
 * server.close(Duration.ofSeconds(10)).block(); // answers what it has accepted
 * }</pre>
 */
public interface Listener extends Disposable {
    /** Returns the address that clients connect to, with the port that was picked if 0 was asked for. */
    Address address();

    /**
     * Drains: stops accepting, has the clients finish and take further requests elsewhere, answers those that it
     * has accepted, and closes each connection gracefully once its handler has completed or waits for {@code
     * onDispose()}. Aborts what is left after {@code timeout}. Completes when all have ended and the address is
     * free. If a poller is blocked at the timeout, this fails with {@code RdmaTimeoutException}. Cancelling does
     * not stop it. Signals on a poller.
     */
    @CheckReturnValue
    Mono<Void> close(Duration timeout);

    /** Stops accepting, aborts the connections, and cancels the handlers that still run. */
    @Override
    void dispose();

    /** Completes when it has stopped accepting, in whatever way, and its connections have ended. */
    @CheckReturnValue
    Mono<Void> onDispose();
}
