package io.reactorrdma.internal.memory;

import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import io.reactorrdma.internal.memory.durable.PersistQueue;
import io.reactorrdma.memory.Region;
import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What all slices of one region share. */
final class RegionState {
    private final Object owner;
    private final PersistQueue persistQueue;
    private final NativeMemory memory;
    private final Region.Atomics atomics;
    private final RegionResources resources;
    private final RefCount usage;

    private final AtomicReference<@Nullable String> atomicsDevice = new AtomicReference<>();

    /** {@code onEnd} is told whether the region was closed, or only forgotten. It must not refer to this. */
    RegionState(
            Object owner,
            RegionResources resources,
            Region.Atomics atomics,
            PersistQueue persistQueue,
            Consumer<Boolean> onEnd) {
        this.persistQueue = persistQueue;
        this.resources = resources;
        this.owner = owner;
        memory = resources.memory();
        this.atomics = atomics;
        AtomicBoolean closed = new AtomicBoolean();
        Cleaner.Cleanable end = Reclaimer.register(this, () -> onEnd.accept(closed.get()));
        usage = new RefCount(() -> {
            closed.set(true);
            end.clean();
        });
    }

    boolean isOwnedBy(Object manager) {
        return owner.equals(manager);
    }

    PersistQueue persistQueue() {
        return persistQueue;
    }

    NativeMemory memory() {
        return memory;
    }

    Region.Atomics atomics() {
        return atomics;
    }

    @Nullable
    GroupCommitter committer() {
        return resources.committer();
    }

    RefCount usage() {
        return usage;
    }

    VoidPromise freed() {
        return resources.freed();
    }

    /** By the device's name, since one device can have many domains. */
    boolean claimAtomics(ProtectionDomain domain) {
        return atomicsDevice.compareAndSet(null, domain.device())
                || domain.device().equals(atomicsDevice.get());
    }
}
