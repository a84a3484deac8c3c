package io.reactorrdma.internal.memory;

import io.reactorrdma.memory.Region;
import reactor.core.publisher.Mono;

/** The slice that is all of a region, and can close it. */
final class WholeRegion extends RegionSlice implements Region {
    WholeRegion(Backing backing) {
        super(backing, backing.usage(), false, 0, backing.memory().length());
    }

    @Override
    public Mono<Void> idle() {
        return super.idle()
                .then(Mono.defer(
                        () -> backing.usage().isClosed() ? backing.freed().asMono() : Mono.empty()));
    }

    @Override
    public void close() {
        backing.usage().close();
        Loans loans = memory().loans();
        if (loans != null) {
            loans.recall();
        }
    }

    @Override
    public String toString() {
        return "Region[" + length() + " bytes]";
    }
}
