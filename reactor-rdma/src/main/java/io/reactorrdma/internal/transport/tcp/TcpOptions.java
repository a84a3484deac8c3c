package io.reactorrdma.internal.transport.tcp;

import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.internal.transport.TransportCapabilities;
import java.time.Duration;

/**
 * The settings that a socket heeds.
 *
 * @param depth how many operations may be in flight
 */
public record TcpOptions(
        TransportCapabilities capabilities, int depth, Duration connectTimeout, int maxPendingOperations) {
    private static final int FLAGS = CapabilityFlags.WRITE
            | CapabilityFlags.WRITE_IMMEDIATE
            | CapabilityFlags.READ
            | CapabilityFlags.WINDOW
            | CapabilityFlags.WRITE_AFTER_WRITE
            | CapabilityFlags.READ_AFTER_WRITE
            | CapabilityFlags.SEND_AFTER_WRITE
            | CapabilityFlags.SEND_IMMEDIATE
            | CapabilityFlags.BUFFERS_SENDS;

    private static final int MAX_SEGMENTS = 4;
    private static final int MAX_INLINE = 128;

    /** Returns what a socket can do, without the {@link CapabilityFlags} that are disabled. */
    public static EndpointLimits limits(int disabled) {
        return new EndpointLimits(
                FLAGS & ~disabled,
                Records.MAX_TRANSFER,
                Long.MAX_VALUE,
                MAX_SEGMENTS,
                MAX_INLINE,
                0,
                0,
                0,
                MAX_SEGMENTS,
                0);
    }
}
