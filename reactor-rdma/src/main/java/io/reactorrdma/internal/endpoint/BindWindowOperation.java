package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ExposeOperation;
import io.reactorrdma.internal.transport.MemoryExposer;
import io.reactorrdma.internal.transport.MemoryWindowSet;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.memory.Slice;
import reactor.core.publisher.Mono;

/** An endpoint's expose. */
final class BindWindowOperation extends ExposeOperation<Window> {
    private final EndpointContext endpoint;
    private final boolean accepts;

    private record Bound(long address, long key, MemoryWindowSet windows) implements Window {
        @Override
        public Mono<Void> revoke() {
            return MonoPromise.after(windows::revoke);
        }

        /** Without the key, which gives access. */
        @Override
        public String toString() {
            return "Window[" + windows.slice().length() + " bytes]";
        }
    }

    BindWindowOperation(EndpointContext endpoint, Slice memory, int rights, boolean accepts) {
        super(endpoint.context(), endpoint.exposer(), memory, rights);
        this.endpoint = endpoint;
        this.accepts = accepts;
    }

    @Override
    protected int windowRights(RegionSlice slice) {
        MemoryExposer exposer = endpoint.exposer();
        VerbSet verbs = endpoint.verbs();
        endpoint.checkState(accepts
                && CapabilityFlags.has(endpoint.queues().limits().capabilities(), CapabilityFlags.EARLY_WINDOWS));
        if (!exposer.canBind(slice)) {
            throw new UnsupportedException(
                    "This " + context().transport() + " endpoint cannot put a window on this memory."
                            + " Give a slice, not empty, of a region from Rdma.allocate; or use a Connection.");
        }
        if (slice.length() > exposer.maxWindow() - slice.address() % Long.BYTES) {
            throw new LimitException("A window here has at most " + exposer.maxWindow() + " bytes, not "
                    + slice.length() + ". Expose the memory in parts.");
        }
        if ((rights & AccessFlags.ATOMIC) != 0
                && !exposer.usesNativeAtomics(slice, verbs.isNative(Verb.FETCH_AND_ADD))) {
            throw new UnsupportedException("This endpoint's atomics are not atomic against CPUs, or it has none."
                    + " Allocate the region with Atomics.DEVICE, or use a Connection.");
        }
        return exposer.withFlush(slice, rights, verbs);
    }

    @Override
    protected Window onBound(MemoryWindowSet windows) {
        windows.whenRevoked(windows::invalidate);
        return new Bound(windows.address(0), windows.key(0), windows);
    }
}
