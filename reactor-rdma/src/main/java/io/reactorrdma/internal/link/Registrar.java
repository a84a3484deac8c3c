package io.reactorrdma.internal.link;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.Memory;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Registers memory for one link, off the poller where that takes long. Poller only. */
final class Registrar {
    /** Pinning this much takes some tens of microseconds. */
    private static final long QUICK_BYTES = 256 << 10;

    private final Link link;
    private final Domain domain;
    private final Station station;
    private final Set<Memory> underWay = new HashSet<>();

    /** Kept for one pass only: the operation that asked may have been cancelled, and the next must try anew. */
    private final Map<Memory, RdmaException> failures = new HashMap<>();

    Registrar(Link link, Domain domain, Station station) {
        this.link = link;
        this.domain = domain;
        this.station = station;
    }

    long registration(Memory memory) {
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
            station.memories().worker().execute(() -> register(memory));
        }
        return 0;
    }

    private void register(Memory memory) {
        try {
            memory.register(domain);
            station.poller().execute(() -> resume(memory, null));
        } catch (RuntimeException | Error e) {
            station.poller().execute(() -> resume(memory, Failures.ofWorker(e)));
        }
    }

    private void resume(Memory memory, @Nullable RdmaException failure) {
        underWay.remove(memory);
        if (failure != null) {
            failures.put(memory, failure);
            station.poller().execute(() -> failures.remove(memory));
        }
        link.wake();
    }
}
