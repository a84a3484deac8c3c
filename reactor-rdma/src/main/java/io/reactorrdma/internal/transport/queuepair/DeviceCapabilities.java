package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import io.reactorrdma.internal.transport.VerbSet;
import java.util.EnumSet;
import java.util.Set;

/** What an {@code Rdma} uses of its devices: all that they have, but for what its user has disabled. */
public class DeviceCapabilities {
    public static final DeviceCapabilities ALL = new DeviceCapabilities(0);

    private static final int MAX_UNSHARED = 128;

    private final int disabled;

    /** Takes bits of {@link CapabilityFlags}. */
    protected DeviceCapabilities(int disabled) {
        this.disabled = disabled;
    }

    public final DeviceCapabilities without(Verb verb) {
        if (CapabilityFlags.of(verb) == 0) {
            throw new InvalidArgumentException(verb + " cannot be disabled: everything else is built on it.");
        }
        return new DeviceCapabilities(disabled | CapabilityFlags.of(verb));
    }

    /** Returns the flags that an endpoint is to be opened without. */
    public final int disabled() {
        return disabled;
    }

    /**
     * Returns how many connections of a poller have receives of their own, where the others can share some. Their first
     * buffers then take about a sixteenth of what may be locked for large ones.
     */
    public int unsharedConnections(long largeBudget) {
        return (int) Math.min(MAX_UNSHARED, largeBudget / (2 * BufferPool.LARGE));
    }

    /** Returns what the protocol may use of an open endpoint. */
    public TransportCapabilities capabilitiesOf(EndpointLimits limits) {
        Set<Feature> features = EnumSet.allOf(Feature.class);
        features.removeIf(feature -> !CapabilityFlags.has(limits.capabilities(), flagOf(feature)));
        return new TransportCapabilities(
                VerbSet.of(verb -> CapabilityFlags.isNative(limits.capabilities(), verb)),
                features,
                limits.maxTransfer(),
                limits.maxWindow() & -Long.BYTES);
    }

    private static int flagOf(Feature feature) {
        return switch (feature) {
            case WRITE_AFTER_WRITE -> CapabilityFlags.WRITE_AFTER_WRITE;
            case READ_AFTER_WRITE -> CapabilityFlags.READ_AFTER_WRITE;
            case WRITE_AFTER_READ -> CapabilityFlags.WRITE_AFTER_READ;
            case SEND_AFTER_WRITE -> CapabilityFlags.SEND_AFTER_WRITE;
            case OVERLAPS_WRITES -> CapabilityFlags.OVERLAPS_WRITES;
            case ATOMICS_BY_CPU -> CapabilityFlags.ATOMICS_BY_CPU;
            case DEVICE_WRITES -> CapabilityFlags.DEVICE_WRITES;
            case SERVES_PERSIST -> CapabilityFlags.SERVES_PERSIST;
            case BUFFERS_SENDS -> CapabilityFlags.BUFFERS_SENDS;
        };
    }
}
