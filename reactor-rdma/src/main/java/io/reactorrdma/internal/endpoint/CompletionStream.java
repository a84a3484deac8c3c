package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.reactive.Outlet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/** An endpoint's completions, for whose demand posting waits. That bounds what waits here by the queues' depth. */
final class CompletionStream implements Outlet.Feeder<Completion> {
    private final Link link;
    private final Outlet<Completion> outlet;

    CompletionStream(Link link) {
        this.link = link;
        outlet = new Outlet<>(link.poller(), "completions()", this);
    }

    Flux<Completion> flux() {
        return outlet.flux(Function::identity);
    }

    boolean hasSubscriber() {
        return outlet.mapper() != null;
    }

    /** A receive may stay posted for ever, so it needs demand but sets none aside; else no send might get any. */
    boolean admits(Verb verb) {
        return !hasSubscriber()
                || outlet.demand() > (verb == Verb.RECEIVE ? 0 : link.queues().operationsInFlight());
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
        link.wake();
    }
}
