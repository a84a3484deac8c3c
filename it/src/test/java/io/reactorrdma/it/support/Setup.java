package io.reactorrdma.it.support;

import io.micrometer.core.instrument.MeterRegistry;
import io.reactorrdma.Rdma;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.link.Mask;
import java.util.function.Supplier;

/** The ways in which the contract suite runs on each transport. */
public enum Setup {
    /** Both ends on the same poller. */
    ONE_POLLER(1, 0),
    /** Both ends in one Rdma, which spreads them over its two pollers. */
    TWO_POLLERS(2, 0),
    /** An Rdma for each end, on a device that has only send, write and read, orders nothing and has short windows. */
    MASKED(
            1,
            Abilities.ATOMIC
                    | Abilities.ATOMIC_WRITE
                    | Abilities.FLUSH
                    | Abilities.WRITE_IMMEDIATE
                    | Abilities.ORDERS
                    | Abilities.BATCH_API),
    /** An Rdma for each end, on a device that has no windows, so that the owner's poller does everything. */
    NO_WINDOWS(1, Abilities.WINDOW);

    public static final int SHORT_WINDOW = 64 << 10;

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
        return masking(
                masked,
                this == MASKED ? SHORT_WINDOW : Long.MAX_VALUE,
                () -> Rdma.builder().pollers(pollers).meterRegistry(registry).build());
    }

    public static Rdma masking(int abilities, long maxWindowBytes, Supplier<Rdma> build) {
        System.setProperty(Mask.ABILITIES_PROPERTY, Integer.toString(abilities));
        System.setProperty(Mask.WINDOW_PROPERTY, Long.toString(maxWindowBytes));
        try {
            return build.get();
        } finally {
            System.clearProperty(Mask.ABILITIES_PROPERTY);
            System.clearProperty(Mask.WINDOW_PROPERTY);
        }
    }
}
