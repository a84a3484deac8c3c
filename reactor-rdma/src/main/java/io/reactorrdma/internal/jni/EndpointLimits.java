package io.reactorrdma.internal.jni;

import java.nio.LongBuffer;

/** What an open native endpoint can do. The header, the number and the port are a datagram endpoint's. */
public record EndpointLimits(
        int capabilities,
        long maxTransfer,
        long maxWindow,
        int maxSegments,
        int maxInline,
        int headerLength,
        int number,
        int port,
        int maxReadSegments,
        int mtu) {
    public static EndpointLimits of(long endpoint) {
        LongBuffer found = LongBuffer.allocate(10);
        Natives.endpointLimits(endpoint, found.array());
        return new EndpointLimits(
                (int) found.get(),
                found.get(),
                found.get(),
                (int) found.get(),
                (int) found.get(),
                (int) found.get(),
                (int) found.get(),
                (int) found.get(),
                (int) found.get(),
                (int) found.get());
    }
}
