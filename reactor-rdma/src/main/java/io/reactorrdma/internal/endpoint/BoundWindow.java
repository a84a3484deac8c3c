package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Exposure;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.reactive.Exposing;
import io.reactorrdma.memory.Slice;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/** An endpoint's expose, and then the window that it has bound. */
final class BoundWindow extends Exposing<Window> implements Window {
    private final boolean accepts;
    private long address;
    private long key;
    private boolean invalidating;

    BoundWindow(CoreSubscriber<? super Window> subscriber, Link link, Slice memory, int rights, boolean accepts) {
        super(subscriber, link, memory, rights);
        this.accepts = accepts;
    }

    @Override
    protected int windowRights(RegionSlice slice) {
        Queues queues = link.queues();
        Posting.checkState(link, accepts && Abilities.has(queues.abilities(), Abilities.EARLY_WINDOWS));
        if (!queues.canBind(slice.memory()) || slice.length() == 0) {
            throw new UnsupportedException("This " + link.transport() + " endpoint cannot put a window on this memory."
                    + " Give a slice, not empty, of a region from Rdma.allocate; or use a Connection.");
        }
        if (slice.length() > queues.maxWindow() - slice.address() % Long.BYTES) {
            throw new LimitException("A window here has at most " + queues.maxWindow() + " bytes, not " + slice.length()
                    + ". Expose the memory in parts.");
        }
        if ((rights & Rights.ATOMIC) != 0 && !usesNativeAtomics(slice, queues.abilities())) {
            throw new UnsupportedException("This endpoint's atomics are not atomic against CPUs, or it has none."
                    + " Allocate the region with Atomics.DEVICE, or use a Connection.");
        }
        return withFlush(rights, queues.abilities());
    }

    @Override
    protected Window onBound(Exposure exposure) {
        address = exposure.address(0);
        key = exposure.key(0);
        return this;
    }

    @Override
    protected void withdraw(Exposure exposure) {
        if (!invalidating) {
            invalidating = true;
            exposure.invalidate();
        }
    }

    @Override
    public long address() {
        return address;
    }

    @Override
    public long key() {
        return key;
    }

    @Override
    public Mono<Void> revoke() {
        return takeBack();
    }
}
