package io.reactorrdma.internal.link;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Handler;
import io.reactorrdma.internal.poller.Poller;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One poller with what it has open on each transport and device. Poller only, but for the plain getters. */
public final class Station {
    private final Poller poller;
    private final Memories memories;
    private final Mask mask;
    private final Map<Transport, Long> channels = new EnumMap<>(Transport.class);
    private final Map<Transport, Counters> counters = new EnumMap<>(Transport.class);
    private final Map<Domain, Device> devices = new ConcurrentHashMap<>();

    Station(Poller poller, Memories memories, Mask mask) {
        this.poller = poller;
        this.memories = memories;
        this.mask = mask;
        for (Transport transport : Transport.values()) {
            counters.put(transport, new Counters());
        }
    }

    public Poller poller() {
        return poller;
    }

    public Memories memories() {
        return memories;
    }

    public Counters counters(Transport transport) {
        return requireNonNull(counters.get(transport));
    }

    public int buffersInUse() {
        return devices.values().stream()
                .mapToInt(device -> device.buffers().inUse())
                .sum();
    }

    Mask mask() {
        return mask;
    }

    /** Registers a handler, unless the poller is stopping. */
    long enlist(Handler handler) {
        if (poller.isStopping()) {
            throw Memories.disposed();
        }
        return poller.handlers().add(handler);
    }

    long channel(Route route) {
        return channels.computeIfAbsent(route.transport(), transport -> poller.openChannel(route.table()));
    }

    Device device(Route route, String name) {
        Domain domain = memories.domain(route.transport(), route.table(), name);
        return devices.computeIfAbsent(domain, key -> new Device(poller, domain));
    }

    /** Once the poller has ended. */
    void close() {
        devices.values().forEach(device -> device.buffers().close());
    }
}
