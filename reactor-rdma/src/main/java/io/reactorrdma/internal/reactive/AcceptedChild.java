package io.reactorrdma.internal.reactive;

import io.reactorrdma.endpoint.Address;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;

/** What a listener needs of a connection or an endpoint that it has accepted. Any thread. */
public interface AcceptedChild extends Disposable {
    /** Ends it gracefully once its handler has finished, if it has a way to. */
    void windDown(Duration timeout);

    /** It has not wound down in time. */
    default void onDrainTimeout() {
        dispose();
    }

    /** Completes when it has ended, in whatever way. Its handler is known by having it as a key of its context. */
    Mono<Void> onDispose();

    /** Its handler is about to run. */
    default void onHandlerStart() {}

    /** Its handler has ended or was cancelled. Returns how many messages nobody has taken. */
    default int onHandlerGone() {
        return 0;
    }

    /** Returns, once it has ended, why it was lost, unless that was our doing or a graceful close. */
    default Optional<String> loss() {
        return Optional.empty();
    }

    /** Tells it how its handler has ended. */
    void onHandlerEnd(@Nullable Throwable error);

    /** Returns, once it has ended, whether the peer takes it that all it sent will be handled. */
    boolean endedGracefully();

    Address remoteAddress();
}
