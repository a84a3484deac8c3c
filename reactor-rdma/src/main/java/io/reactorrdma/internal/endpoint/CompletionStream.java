package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.reactive.FluxInbound;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Inbound;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/**
 * The completions of an endpoint or a group, for whose demand posting waits. That bounds what waits here by the queues'
 * depth.
 */
final class CompletionStream implements Inbound.Listener<Completion> {
    private final Set<ChannelContext> waiting = new LinkedHashSet<>();
    private final FluxInbound<Completion> inbound;

    CompletionStream(EventLoop loop) {
        inbound = new FluxInbound<>(loop, "completions()", SafeRunner::report);
        inbound.setListener(this);
    }

    Flux<Completion> flux() {
        return inbound.flux(Function.identity());
    }

    boolean hasSubscriber() {
        return inbound.hasSubscriber();
    }

    /** A receive may stay posted for ever, so it needs demand but sets none aside; else no send might get any. */
    boolean admits(EndpointContext endpoint, boolean receive) {
        boolean admits = !hasSubscriber()
                || inbound.demand() > (receive ? 0 : endpoint.queues().operationsInFlight());
        if (!admits) {
            waiting.add(endpoint.context());
        }
        return admits;
    }

    void forget(ChannelContext member) {
        waiting.remove(member);
    }

    void add(Completion entry) {
        if (!inbound.tryEmit(entry)) {
            inbound.enqueue(entry);
        }
    }

    void end(@Nullable Throwable error) {
        inbound.end(error);
    }

    @Override
    public void onDemand() {
        waiting.forEach(ChannelContext::scheduleProgress);
        waiting.clear();
    }
}
