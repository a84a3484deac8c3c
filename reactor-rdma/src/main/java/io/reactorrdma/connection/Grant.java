package io.reactorrdma.connection;

import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import reactor.core.publisher.Mono;

/** Access that the peer of one connection has to some of our memory. */
public interface Grant {
    /** Returns bytes that the peer opens with {@link Connection#remoteRegion(byte[])}, on this connection only. */
    byte[] descriptor();

    /**
     * Takes the access back: the peer stops posting, lets what it has posted finish, and says so. Completion proves
     * that no byte is touched through this grant any more. An operation of the peer's that races with it succeeds or
     * fails alone.
     *
     * <p>A peer that does not answer within the revoke timeout is disconnected, which has the same effect, with one
     * exception: a shm peer that was stopped in the middle of a copy will finish it when it runs again. Then this fails
     * with {@link RdmaTimeoutException}; close the region, and do not reuse it. A pool does that by itself.
     *
     * <p>Cancelling does not stop the revoke, and revoking twice is harmless. Signals on the poller, or at once if the
     * grant is already gone.
     */
    @CheckReturnValue
    Mono<Void> revoke();
}
