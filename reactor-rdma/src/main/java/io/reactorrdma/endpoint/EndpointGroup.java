package io.reactorrdma.endpoint;

import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.memory.Slice;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Endpoints on one poller that share a receive queue, a completion queue or both. They join through the {@code group}
 * setting of a client or a server.
 */
public interface EndpointGroup extends Disposable {
    /** What the endpoints can share. */
    enum Shared {
        /**
         * Receives are posted to the group and not to its endpoints, which must all be on one device. On libfabric,
         * joining fails with {@link UnsupportedException}.
         */
        RECEIVES,
        /** The entries of all come out of {@link EndpointGroup#completions()}, and not out of their own. */
        COMPLETIONS
    }

    /**
     * Posts a receive for a message to any of the endpoints, which {@link Completion#endpoint()} then names. If that
     * message is too long or is cut, this receive fails and its endpoint ends; the others go on.
     */
    @CheckReturnValue
    Mono<Completion> receive(Slice buffer);

    /** Like {@link Endpoint#completions()}, for what is shared. Completes when the group is disposed. */
    @CheckReturnValue
    Flux<Completion> completions();

    /** Returns a scheduler that runs tasks on the group's poller. They must not block. */
    Scheduler scheduler();

    /** Disposes its endpoints, and fails its receives. */
    @Override
    void dispose();
}
