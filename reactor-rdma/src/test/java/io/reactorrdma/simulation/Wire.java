package io.reactorrdma.simulation;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * What one end has posted, and the other has yet to get. Whatever the profile does not promise to order may overtake.
 */
final class Wire {
    private record InFlight(Verb verb, Runnable arrive) {}

    private final Profile profile;
    private final List<InFlight> inFlight = new ArrayList<>();

    Wire(Profile profile) {
        this.profile = profile;
    }

    void add(Verb verb, Runnable arrive) {
        inFlight.add(new InFlight(verb, arrive));
    }

    boolean isEmpty() {
        return inFlight.isEmpty();
    }

    void clear() {
        inFlight.clear();
    }

    void deliverOne(SplittableRandom random) {
        boolean overtakes =
                inFlight.size() > 1 && !isOrdered(inFlight.get(0).verb, inFlight.get(1).verb) && random.nextBoolean();
        inFlight.remove(overtakes ? 1 : 0).arrive.run();
    }

    private boolean isOrdered(Verb first, Verb second) {
        if (first == Verb.SEND || (first == Verb.WRITE_WITH_IMMEDIATE && second == first)) {
            return true;
        }
        if (reads(first)) {
            return reads(second) || second == Verb.SEND || profile.has(Feature.WRITE_AFTER_READ);
        }
        return profile.has(
                second == Verb.SEND
                        ? Feature.SEND_AFTER_WRITE
                        : reads(second) ? Feature.READ_AFTER_WRITE : Feature.WRITE_AFTER_WRITE);
    }

    private static boolean reads(Verb verb) {
        return verb == Verb.READ || verb == Verb.FLUSH;
    }
}
