package io.reactorrdma.internal.link;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Handler;
import io.reactorrdma.internal.poller.Poller;
import java.net.InetAddress;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** One poller with what it has open on each transport and device. Poller only, but for the plain getters. */
public final class Station {
    private final Poller poller;
    private final Memories memories;
    private final Resolver resolver;
    private final Mask mask;
    private final Outages outages;
    private final Map<Transport, Long> channels = new EnumMap<>(Transport.class);
    private final Map<Transport, Counters> counters = new EnumMap<>(Transport.class);
    private final Map<String, Device> devices = new ConcurrentHashMap<>();

    Station(Poller poller, Memories memories, Resolver resolver, Mask mask, Outages outages) {
        this.outages = outages;
        this.resolver = resolver;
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
                .flatMap(Device::allBuffers)
                .mapToInt(BufferPool::inUse)
                .sum();
    }

    public long bufferBytes() {
        return devices.values().stream()
                .flatMap(Device::allBuffers)
                .mapToLong(BufferPool::bytes)
                .sum();
    }

    Outages outages() {
        return outages;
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
        Transport transport = route.transport();
        // Polling one queue of a libfabric domain can do the work of all its endpoints, on the polling thread.
        return devices.computeIfAbsent(
                keyOf(transport, name),
                key -> new Device(
                        poller,
                        memories,
                        transport == Transport.FABRIC
                                ? memories.open(transport, route.table(), name)
                                : memories.shared(transport, route.table(), name)));
    }

    /** Ends what it has on a device that is gone, and runs {@code then} when nothing of that is left. */
    void drop(Domain domain, Runnable then) {
        String key = keyOf(domain.transport(), domain.device());
        Device device = devices.get(key);
        if (device == null || device.domain() != domain) {
            then.run();
        } else {
            devices.remove(key);
            device.close(then);
        }
    }

    private static String keyOf(Transport transport, String device) {
        return transport + " " + device;
    }

    /**
     * Runs a job for an address, off the poller unless the address is of the built-in transport, and gives its result
     * or failure to the poller. If the poller has ended by then, the failure runs on another thread.
     */
    <T> void prepare(Address address, Supplier<T> job, Consumer<T> done, Consumer<RdmaException> failed) {
        Runnable whole = () -> {
            if (!poller.execute(attempt(job, done, failed))) {
                failed.accept(Memories.disposed());
            }
        };
        if (Route.isBuiltIn(address)) {
            whole.run();
        } else {
            memories.worker().execute(whole);
        }
    }

    /** Like {@link #prepare}, for a job that is given the addresses of the host; none on the built-in transport. */
    <T> void resolve(
            Address address, Function<List<InetAddress>, T> job, Consumer<T> done, Consumer<RdmaException> failed) {
        if (Route.isBuiltIn(address)) {
            prepare(address, () -> job.apply(List.of()), done, failed);
            return;
        }
        resolver.lookUp(
                address.host(),
                hosts -> prepare(
                        address,
                        () -> {
                            if (hosts.isEmpty()) {
                                throw new ConnectFailedException("The host of " + address
                                        + " is not known. Check its spelling, or give its IP address.");
                            }
                            return job.apply(hosts);
                        },
                        done,
                        failed));
    }

    private static <T> Runnable attempt(Supplier<T> job, Consumer<T> done, Consumer<RdmaException> failed) {
        try {
            T result = job.get();
            return () -> {
                try {
                    done.accept(result);
                } catch (RdmaException e) {
                    failed.accept(e);
                }
            };
        } catch (RuntimeException | Error e) {
            return () -> failed.accept(Failures.ofWorker(e));
        }
    }

    /** Once the poller has ended. */
    void close() {
        devices.values().forEach(device -> device.buffers().close());
    }
}
