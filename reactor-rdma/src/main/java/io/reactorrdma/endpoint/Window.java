package io.reactorrdma.endpoint;

import io.reactorrdma.internal.annotation.CheckReturnValue;
import reactor.core.publisher.Mono;

/** Local memory that one endpoint's peer can reach, once you have told it the address and the key. */
public interface Window {
    /** Returns the remote address of the first byte. */
    long address();

    /** Returns the remote key. On verbs it has 32 bits. */
    long key();

    /**
     * Invalidates the key at once. Unlike a grant's peer, this one is not told: an operation that uses the key, even
     * one under way, fails and ends the endpoint. Completion proves that no more bytes are touched. Cancelling does
     * not stop it. Signals on the poller.
     */
    @CheckReturnValue
    Mono<Void> revoke();
}
