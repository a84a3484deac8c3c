package io.reactorrdma.internal.transport.queuepair;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;

/**
 * How a verbs connection's packets travel.
 *
 * @param trafficClass -1 to leave it to the system
 * @param ackTimeout zero to leave it to the system
 * @param source an IP address, or empty for the one that the route has
 */
public record NetworkPath(int trafficClass, Duration ackTimeout, String source) {
    public static final NetworkPath DEFAULT = new NetworkPath(-1, Duration.ZERO, "");

    private static final int SIZE = 128;
    private static final long TIMEOUT_UNIT_NANOS = 4096;

    /** Returns a struct rr_path. The timeout is rounded up to one that a device has. */
    byte[] encode() {
        long units = (ackTimeout.toNanos() + TIMEOUT_UNIT_NANOS - 1) / TIMEOUT_UNIT_NANOS;
        return ByteBuffer.allocate(SIZE)
                .order(ByteOrder.nativeOrder())
                .putShort((short) (trafficClass + 1))
                .putShort((short) (units == 0 ? 0 : Long.SIZE - Long.numberOfLeadingZeros(units - 1)))
                .put(source.getBytes(UTF_8))
                .array();
    }
}
