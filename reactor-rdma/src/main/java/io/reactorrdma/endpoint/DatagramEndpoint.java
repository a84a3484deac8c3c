package io.reactorrdma.endpoint;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.memory.Slice;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Unreliable datagrams: verbs UD, or libfabric's {@code FI_EP_DGRAM}. One may be lost, above all if no receive is
 * posted for it, and they may come in any order. Slices, cancelling and signals are as for an {@link Endpoint}.
 */
public interface DatagramEndpoint extends Disposable {
    /** Where datagrams can be sent. It is of use only to the endpoint that gave it out. */
    interface Peer {}

    /** Returns where it is bound, with the port that was picked if 0 was asked for. */
    Address address();

    /** Returns the most bytes that a datagram holds. */
    int maxMessageSize();

    /** Returns the number of its queue pair on verbs, and else 0. */
    int queuePairNumber();

    /** Finds the endpoint at an address of the same transport. On verbs that asks it, for up to ten seconds. */
    @CheckReturnValue
    Mono<Peer> peer(Address address);

    /** Like {@link #peer(Address)}; a bad address fails the {@code Mono}. */
    @CheckReturnValue
    default Mono<Peer> peer(String address) {
        return Mono.defer(() -> peer(Address.parse(address)));
    }

    /** Sends. Completion proves only that the slice is free again. */
    @CheckReturnValue
    Mono<Void> send(Peer peer, Slice data);

    /** Like {@link #send}, where the transport carries immediates: libfabric's {@code udp} does not. */
    @CheckReturnValue
    Mono<Void> sendWithImmediate(Peer peer, Slice data, int immediate);

    /**
     * Posts a receive, into which only the payload goes. Fails with {@link LimitException} if the slice is shorter than
     * {@link #maxMessageSize()}, or 128 receives are posted.
     */
    @CheckReturnValue
    Mono<Completion> receive(Slice buffer);

    /** As {@link Endpoint#completions()}. */
    @CheckReturnValue
    Flux<Completion> completions();

    /** Returns a scheduler that runs tasks on this endpoint's poller. They must not block. */
    Scheduler scheduler();

    /** Completes when it has ended, in whatever way, and the device is done with its memory. */
    @CheckReturnValue
    Mono<Void> onDispose();
}
