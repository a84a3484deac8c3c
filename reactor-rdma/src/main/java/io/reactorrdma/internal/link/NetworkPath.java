package io.reactorrdma.internal.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.error.InvalidArgumentException;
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
record NetworkPath(int trafficClass, Duration ackTimeout, String source) {
    static final NetworkPath DEFAULT = new NetworkPath(-1, Duration.ZERO, "");

    private static final int SIZE = 128;
    private static final long TIMEOUT_UNIT_NANOS = 4096;
    private static final Duration SHORTEST_TIMEOUT = Duration.ofNanos(10_000);
    private static final Duration LONGEST_TIMEOUT = Duration.ofMinutes(1);

    NetworkPath withTrafficClass(int value) {
        return new NetworkPath(Settings.within("trafficClass", value, 0, 255), ackTimeout, source);
    }

    NetworkPath withAckTimeout(Duration value) {
        if (value.compareTo(SHORTEST_TIMEOUT) < 0 || value.compareTo(LONGEST_TIMEOUT) > 0) {
            throw new InvalidArgumentException(
                    "ackTimeout cannot be " + value + ". Give from 10 microseconds to a minute.");
        }
        return new NetworkPath(trafficClass, value, source);
    }

    NetworkPath withSource(String value) {
        String bare = value.strip().replaceAll("^\\[|]$", "");
        return new NetworkPath(
                trafficClass,
                ackTimeout,
                Resolver.parse(bare)
                        .orElseThrow(
                                () -> new InvalidArgumentException("sourceAddress must be an IP address of one of this"
                                        + " host's RDMA devices, with no port."))
                        .getHostAddress());
    }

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
