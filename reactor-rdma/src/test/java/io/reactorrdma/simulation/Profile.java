package io.reactorrdma.simulation;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import io.reactorrdma.internal.transport.VerbSet;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;

/**
 * The device that a {@link MemoryTransport} plays.
 *
 * @param depth the packets, and the work requests, that may be in flight
 */
record Profile(TransportCapabilities capabilities, int packetSize, int depth) {
    private static final long NO_LIMIT = 1 << 30;

    /** It has every operation and every order. */
    static final Profile FULL = new Profile(
            new TransportCapabilities(
                    VerbSet.of(verb -> true),
                    EnumSet.complementOf(EnumSet.of(Feature.BUFFERS_SENDS, Feature.OVERLAPS_WRITES)),
                    NO_LIMIT,
                    NO_LIMIT),
            MessageChannel.MAX_PACKET,
            16);

    static Profile random(SplittableRandom random) {
        Set<Feature> features = EnumSet.allOf(Feature.class);
        features.removeIf(feature -> random.nextInt(3) == 0);
        VerbSet verbs = VerbSet.of(verb -> verb == Verb.SEND || verb == Verb.RECEIVE || random.nextInt(5) > 0);
        return new Profile(
                new TransportCapabilities(verbs, features, NO_LIMIT, random.nextInt(4) == 0 ? 64 : NO_LIMIT),
                List.of(504, 4096, MessageChannel.MAX_PACKET).get(random.nextInt(3)),
                1 << random.nextInt(5));
    }

    boolean has(Feature feature) {
        return capabilities.has(feature);
    }
}
