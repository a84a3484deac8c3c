package io.reactorrdma.internal.memory;

import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.memory.Region;
import reactor.core.publisher.Mono;

/** The slice that is all of a region, and can close it. */
final class DefaultRegion extends RegionSlice implements Region {
    DefaultRegion(RegionState regionState) {
        super(regionState, regionState.usage(), false, 0, regionState.memory().length());
    }

    @Override
    public Mono<Void> idle() {
        return super.idle()
                .then(Mono.defer(
                        () -> regionState.usage().isClosed() ? MonoPromise.of(regionState.freed()) : Mono.empty()));
    }

    @Override
    public void close() {
        regionState.usage().close();
        LoanRegistry loans = memory().loans();
        if (loans != null) {
            loans.recall();
        }
    }

    @Override
    public String toString() {
        return "Region[" + length() + " bytes]";
    }
}
