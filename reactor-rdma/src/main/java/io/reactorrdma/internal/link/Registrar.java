package io.reactorrdma.internal.link;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.Memory;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Registers memory for one link, off the poller where that takes long. Poller only. */
final class Registrar {
    /** Pinning this much takes some tens of microseconds. */
    private static final long QUICK_BYTES = 256 << 10;

    private static final Logger LOG = Loggers.getLogger(Registrar.class);

    private final Link link;
    private final Domain domain;
    private final Station station;
    private final boolean canDoWithout;
    private final Set<Memory> givenUp = Collections.newSetFromMap(new WeakHashMap<>(1));
    private final Set<Memory> underWay = new HashSet<>();

    /** Kept for one pass only: the operation that asked may have been cancelled, and the next must try anew. */
    private final Map<Memory, RdmaException> failures = new HashMap<>();

    Registrar(Link link, Domain domain, Station station, boolean canDoWithout) {
        this.canDoWithout = canDoWithout;
        this.link = link;
        this.domain = domain;
        this.station = station;
    }

    boolean hasGivenUp(Memory memory) {
        return canDoWithout && givenUp.contains(memory);
    }

    /** A domain for each connection locks the same memory many times over, so there the limit only costs a copy. */
    long registration(Memory memory) {
        try {
            return find(memory);
        } catch (LimitException e) {
            if (!canDoWithout) {
                throw e;
            }
            givenUp.add(memory);
            station.poller()
                    .warnings()
                    .log(
                            LOG::warn,
                            "The connection to " + link.peer() + " copies a region that it cannot register. "
                                    + e.getMessage());
            link.wake();
            return 0;
        }
    }

    private long find(Memory memory) {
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
