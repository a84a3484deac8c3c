package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.ProtectionDomain;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Registers memory for one queue pair, off the poller where that takes long. Poller only. */
final class MemoryRegistrar {
    /** Pinning this much takes some tens of microseconds. */
    private static final long QUICK_BYTES = 256 << 10;

    private final ChannelContext context;
    private final ProtectionDomain domain;
    private final Executor worker;
    private final boolean canDoWithout;
    private final Set<NativeMemory> givenUp = Collections.newSetFromMap(new WeakHashMap<>(1));
    private final Set<NativeMemory> underWay = new HashSet<>();

    /** Kept for one iteration only: the operation that asked may have been cancelled, and the next must try anew. */
    private final Map<NativeMemory, RdmaException> failures = new HashMap<>();

    MemoryRegistrar(ChannelContext context, ProtectionDomain domain, Executor worker, boolean canDoWithout) {
        this.canDoWithout = canDoWithout;
        this.context = context;
        this.domain = domain;
        this.worker = worker;
    }

    boolean hasGivenUp(NativeMemory memory) {
        return canDoWithout && givenUp.contains(memory);
    }

    /** A domain for each connection locks the same memory many times over, so there the limit only costs a copy. */
    long registration(NativeMemory memory) {
        try {
            return find(memory);
        } catch (LimitException e) {
            if (!canDoWithout) {
                throw e;
            }
            givenUp.add(memory);
            context.warn("The connection to " + context.peer() + " copies a region that it cannot register. "
                    + e.getMessage());
            context.scheduleProgress(); // in which it is staged
            return 0;
        }
    }

    private long find(NativeMemory memory) {
        long handle = memory.registration(domain);
        if (handle != 0) {
            return handle;
        }
        if (!domain.pinsMemory() || memory.length() <= QUICK_BYTES) {
            return memory.register(domain);
        }
        RdmaException failure = failures.remove(memory);
        if (failure != null) {
            throw failure;
        }
        if (underWay.add(memory)) {
            worker.execute(() -> register(memory));
        }
        return 0;
    }

    private void register(NativeMemory memory) {
        try {
            memory.register(domain);
            context.execute(() -> resume(memory, null));
        } catch (RuntimeException | Error e) {
            context.execute(() -> resume(memory, ChannelErrors.ofWorker(e)));
        }
    }

    private void resume(NativeMemory memory, @Nullable RdmaException failure) {
        underWay.remove(memory);
        if (failure != null) {
            failures.put(memory, failure);
            context.execute(() -> failures.remove(memory));
        }
    }
}
