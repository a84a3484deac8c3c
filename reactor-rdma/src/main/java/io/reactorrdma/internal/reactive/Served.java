package io.reactorrdma.internal.reactive;

import io.reactorrdma.endpoint.Address;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** What a listener needs of a connection or an endpoint that it has accepted. Any thread. */
public interface Served extends Disposable {
    /** Ends it gracefully, if it has a way to. */
    void beginClose();

    /** Completes when it has ended, in whatever way. */
    Mono<Void> onDispose();

    /** Tells it how its handler has ended. */
    void onHandlerEnd(@Nullable Throwable error);

    /** Returns, once it has ended, whether its handler may still be working through what it holds. */
    boolean endedWhole();

    Address remoteAddress();
}
