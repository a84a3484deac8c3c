package io.reactorrdma;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/**
 * Sends requests to any of some servers, and outlives each of them. One serves a whole service, from any thread.
 *
 * <pre>{@code
 * Requester cache = RdmaClient.create(rdma).requester("rdma://a:7471", "rdma://b:7471");
 * Mono<Message> value = cache.request(Message.of("key")).timeout(Duration.ofSeconds(1));
 * }</pre>
 *
 * <p>It has one connection for each address, from its first request on. While it is in use it makes a lost one again,
 * with growing pauses, and looks the name up each time.
 */
public interface Requester extends Disposable {
    /**
     * Does {@link Connection#request} on the connection with the fewest in flight. If that closes, and the request
     * is known not to have been performed, it goes to another; else it fails as {@code UNKNOWN}, and is never
     * repeated.
     *
     * <p>With no connection it waits for one. After the connect timeout it fails with {@link
     * ConnectFailedException}, which says what became of each address. Signals come on a thread that must not be
     * blocked.
     */
    @CheckReturnValue
    Mono<Message> request(Message message);

    /**
     * Refuses new requests, lets the others end, and closes the connections as {@link Connection#close()} does.
     * Cancelling does not stop it.
     */
    @CheckReturnValue
    Mono<Void> close();

    /** Aborts the connections, and fails the requests that have not ended. */
    @Override
    void dispose();
}
