package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Outlet;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/**
 * The completions of an endpoint or a group, for whose demand posting waits. That bounds what waits here by the queues'
 * depth.
 */
final class CompletionStream implements Outlet.Feeder<Completion> {
    private final Set<Link> waiting = new LinkedHashSet<>();
    private final Outlet<Completion> outlet;

    CompletionStream(Poller poller) {
        outlet = new Outlet<>(poller, "completions()", this);
    }

    Flux<Completion> flux() {
        return outlet.flux(Function::identity);
    }

    boolean hasSubscriber() {
        return outlet.mapper() != null;
    }

    /** A receive may stay posted for ever, so it needs demand but sets none aside; else no send might get any. */
    boolean admits(Link link, boolean receive) {
        boolean admits = !hasSubscriber()
                || outlet.demand() > (receive ? 0 : link.queues().operationsInFlight());
        if (!admits) {
            waiting.add(link);
        }
        return admits;
    }

    void forget(Link link) {
        waiting.remove(link);
    }

    void add(Completion entry) {
        if (!outlet.tryEmit(entry)) {
            outlet.enqueue(entry);
        }
    }

    void end(@Nullable Throwable error) {
        outlet.end(error);
    }

    @Override
    public void onDemand() {
        waiting.forEach(Link::wake);
        waiting.clear();
    }
}
