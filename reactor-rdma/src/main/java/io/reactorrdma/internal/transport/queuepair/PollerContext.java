package io.reactorrdma.internal.transport.queuepair;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.memory.ProtectionDomain;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.tcp.SocketBuffers;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** One poller with what it has open on each transport and device. Poller only, but for the plain getters. */
public final class PollerContext {
    private final Poller poller;
    private final MemoryManager memoryManager;

    private final DeviceCapabilities deviceCapabilities;
    private final OutageTracker outages;
    private final LogThrottle fallbacks = new LogThrottle();
    private final SocketBuffers socketBuffers = new SocketBuffers();
    private final Map<Transport, Long> eventChannels = new EnumMap<>(Transport.class);
    private final Map<Transport, Counters> counters = new EnumMap<>(Transport.class);
    private final Map<String, DeviceContext> devices = new ConcurrentHashMap<>();
    private final Map<DeviceContext, ReceiveSharing> sharing = new HashMap<>();

    public PollerContext(
            Poller poller, MemoryManager memoryManager, DeviceCapabilities deviceCapabilities, OutageTracker outages) {
        this.outages = outages;

        this.poller = poller;
        this.memoryManager = memoryManager;
        this.deviceCapabilities = deviceCapabilities;
        for (Transport transport : Transport.values()) {
            counters.put(transport, new Counters());
        }
    }

    public Poller poller() {
        return poller;
    }

    public MemoryManager memoryManager() {
        return memoryManager;
    }

    public Counters counters(Transport transport) {
        return requireNonNull(counters.get(transport));
    }

    public int buffersInUse() {
        return devices.values().stream()
                        .flatMap(DeviceContext::allBuffers)
                        .mapToInt(BufferPool::inUse)
                        .sum()
                + socketBuffers.inUse();
    }

    public long bufferBytes() {
        return devices.values().stream()
                .flatMap(DeviceContext::allBuffers)
                .mapToLong(BufferPool::bytes)
                .sum();
    }

    /** Starts to try again and again to bring something back: see {@link OutageTracker#begin}. */
    public OutageTracker.Outage beginOutage(String subject, String cause, Runnable probe, BooleanSupplier restore) {
        return outages.begin(subject, cause, poller, memoryManager.worker(), probe, restore);
    }

    /** Returns what limits the lines about connections that did not get the best transport. */
    public LogThrottle fallbacks() {
        return fallbacks;
    }

    public SocketBuffers socketBuffers() {
        return socketBuffers;
    }

    public DeviceCapabilities deviceCapabilities() {
        return deviceCapabilities;
    }

    public long eventChannel(ResolvedAddress route) {
        return eventChannels.computeIfAbsent(
                route.transport(), transport -> poller.natives().openEventChannel(route.table()));
    }

    DeviceContext device(ResolvedAddress route, String name) {
        Transport transport = route.transport();
        // Polling one queue of a libfabric domain can do the work of all its endpoints, on the polling thread.
        return devices.computeIfAbsent(
                keyOf(transport, name),
                key -> new DeviceContext(
                        poller,
                        memoryManager,
                        transport == Transport.FABRIC
                                ? memoryManager.open(transport, route.table(), name)
                                : memoryManager.shared(transport, route.table(), name)));
    }

    ReceiveSharing sharingOn(DeviceContext device) {
        int maxUnshared =
                deviceCapabilities.unsharedConnections(device.buffers().largeBudget());
        return sharing.computeIfAbsent(
                device, key -> new ReceiveSharing(poller, memoryManager.worker(), device, maxUnshared));
    }

    /** Ends what it has on a device that is gone, and runs {@code then} when nothing of that is left. */
    public void drop(ProtectionDomain domain, Runnable then) {
        String key = keyOf(domain.transport(), domain.device());
        DeviceContext device = devices.get(key);
        if (device == null || device.domain() != domain) {
            then.run();
        } else {
            devices.remove(key);
            sharing.remove(device);
            device.close(then);
        }
    }

    private static String keyOf(Transport transport, String device) {
        return transport + " " + device;
    }

    /** Once the poller has ended. */
    public void close() {
        devices.values().forEach(device -> device.buffers().close());
    }
}
