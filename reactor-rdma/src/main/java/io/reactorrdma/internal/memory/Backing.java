package io.reactorrdma.internal.memory;

import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.memory.Region;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What all slices of one region share. */
final class Backing {
    private final Memories owner;
    private final Memory memory;
    private final Region.Atomics atomics;
    private final @Nullable Store store;
    private final Usage usage;
    private final Latch freed = new Latch();
    private final AtomicReference<@Nullable Domain> atomicsDevice = new AtomicReference<>();

    Backing(Memories owner, Memory memory, Region.Atomics atomics, @Nullable Store store) {
        this.store = store;
        this.owner = owner;
        this.memory = memory;
        this.atomics = atomics;
        usage = new Usage(() -> owner.free(this));
    }

    Memories owner() {
        return owner;
    }

    Memory memory() {
        return memory;
    }

    Region.Atomics atomics() {
        return atomics;
    }

    @Nullable
    Store store() {
        return store;
    }

    Usage usage() {
        return usage;
    }

    Latch freed() {
        return freed;
    }

    boolean claimAtomics(Domain domain) {
        return atomicsDevice.compareAndSet(null, domain) || atomicsDevice.get() == domain;
    }
}
