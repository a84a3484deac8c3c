package io.reactorrdma.endpoint;

import reactor.core.publisher.Mono;

/** Local memory that one endpoint's peer can reach, once you have told it the address and the key. */
public interface Window {
    /** Returns the remote address of the first byte. */
    long address();

    /** Returns the remote key. On verbs it has 32 bits. */
    long key();

    /**
     * Kills the key at once, without telling the peer: an operation of the peer that uses it, even one under way,
     * fails and ends the endpoint. Completion proves that no more bytes are touched. Cancelling does not stop it.
     * Signals on the poller.
     */
    Mono<Void> invalidate();
}
