package io.reactorrdma.internal.transport;

import java.util.Set;

/**
 * What one end of a connection can do by itself. The protocol asks this, and never which transport it is on.
 *
 * @param maxTransfer the most bytes of one work request
 * @param maxWindow the most bytes of one memory window; a multiple of 8
 */
public record TransportCapabilities(VerbSet verbs, Set<Feature> features, long maxTransfer, long maxWindow) {
    /** A promise or a quirk. */
    public enum Feature {
        /** A write takes effect after the writes that were posted before it. The next three are alike. */
        WRITE_AFTER_WRITE,
        READ_AFTER_WRITE,
        WRITE_AFTER_READ,
        SEND_AFTER_WRITE,
        /** Writes to different bytes may be in flight together, although they are not ordered. */
        OVERLAPS_WRITES,
        /** Its atomics are atomic against a CPU's. */
        ATOMICS_BY_CPU,
        /** A device, and no CPU, performs the peer's writes. */
        DEVICE_WRITES,
        /** It can answer the peer's flush to persistent memory. */
        SERVES_PERSIST,
        /** A disconnect can lose a send that has completed. */
        BUFFERS_SENDS
    }

    public boolean has(Feature feature) {
        return features.contains(feature);
    }
}
