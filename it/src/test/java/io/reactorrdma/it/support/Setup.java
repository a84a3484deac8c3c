package io.reactorrdma.it.support;

import io.micrometer.core.instrument.MeterRegistry;
import io.reactorrdma.Rdma;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.queuepair.DeviceCapabilities;

/** The ways in which the contract suite runs on each transport. */
public enum Setup {
    /** Both ends on the same poller. */
    ONE_POLLER(1, 0),
    /** Both ends in one Rdma, which spreads them over its two pollers. */
    TWO_POLLERS(2, 0),
    /** An Rdma for each end, on a device that has only send, write and read, orders nothing and has short windows. */
    MASKED(
            1,
            CapabilityFlags.ATOMIC
                    | CapabilityFlags.ATOMIC_WRITE
                    | CapabilityFlags.FLUSH
                    | CapabilityFlags.WRITE_IMMEDIATE
                    | CapabilityFlags.ORDERS
                    | CapabilityFlags.BATCH_API),
    /** An Rdma for each end, on a device that has no windows, so that the owner's poller does everything. */
    NO_WINDOWS(1, CapabilityFlags.WINDOW);

    public static final int SHORT_WINDOW = 64 << 10;

    /** A property: every connection on a device shares its receives, as only the later ones of many do by default. */
    public static final String SHARED_RECEIVES = "it.sharedReceives";

    private final int pollers;
    private final int masked;

    Setup(int pollers, int masked) {
        this.pollers = pollers;
        this.masked = masked;
    }

    boolean sharesOneRdma() {
        return masked == 0;
    }

    Rdma build(MeterRegistry registry) {
        return masking(masked, this == MASKED ? SHORT_WINDOW : Long.MAX_VALUE)
                .pollers(pollers)
                .meterRegistry(registry)
                .build();
    }

    /** Returns a builder of an {@code Rdma} that takes the paths of a lesser device. */
    public static Rdma.Builder masking(int flags, long maxWindowBytes) {
        Rdma.Builder copy = Rdma.builder().disableNative();
        Internals.replace(copy, "deviceCapabilities", all -> new DeviceCapabilities(flags) {
            @Override
            public int unsharedConnections(long largeBudget) {
                return Boolean.getBoolean(SHARED_RECEIVES) ? 0 : super.unsharedConnections(largeBudget);
            }

            @Override
            public TransportCapabilities capabilitiesOf(EndpointLimits limits) {
                TransportCapabilities real = super.capabilitiesOf(limits);
                return new TransportCapabilities(
                        real.verbs(), real.features(), real.maxTransfer(), Math.min(real.maxWindow(), maxWindowBytes));
            }
        });
        return copy;
    }
}
