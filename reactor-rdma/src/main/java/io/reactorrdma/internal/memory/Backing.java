package io.reactorrdma.internal.memory;

import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.memory.Region;
import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** What all slices of one region share. */
final class Backing {
    private final Memories owner;
    private final Memory memory;
    private final Region.Atomics atomics;
    private final Resources resources;
    private final Usage usage;

    private final AtomicReference<@Nullable String> atomicsDevice = new AtomicReference<>();

    Backing(Memories owner, Resources resources, Region.Atomics atomics) {
        this.resources = resources;
        this.owner = owner;
        memory = resources.memory();
        this.atomics = atomics;
        AtomicBoolean closed = new AtomicBoolean();
        Cleaner.Cleanable end = Reclaimer.register(this, () -> owner.end(resources, closed.get()));
        usage = new Usage(() -> {
            closed.set(true);
            end.clean();
        });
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
        return resources.store();
    }

    Usage usage() {
        return usage;
    }

    Latch freed() {
        return resources.freed();
    }

    /** By the device's name, since one device can have many domains. */
    boolean claimAtomics(Domain domain) {
        return atomicsDevice.compareAndSet(null, domain.device())
                || domain.device().equals(atomicsDevice.get());
    }
}
