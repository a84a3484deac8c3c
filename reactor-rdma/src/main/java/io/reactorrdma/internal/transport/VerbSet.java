package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Verb;
import java.util.Arrays;
import java.util.function.Predicate;

/** A set of verbs: bit {@code i} stands for the one with ordinal {@code i}. */
public record VerbSet(int bits) implements Capabilities {
    /** What every transport has. */
    public static final VerbSet MESSAGES = of(verb -> verb == Verb.SEND || verb == Verb.RECEIVE);

    public static VerbSet of(Predicate<Verb> member) {
        int bits = 0;
        for (Verb verb : Verb.values()) {
            bits |= member.test(verb) ? 1 << verb.ordinal() : 0;
        }
        return new VerbSet(bits);
    }

    @Override
    public boolean isNative(Verb verb) {
        return (bits & (1 << verb.ordinal())) != 0;
    }

    public VerbSet and(VerbSet other) {
        return new VerbSet(bits & other.bits);
    }

    @Override
    public String toString() {
        return "native " + Arrays.stream(Verb.values()).filter(this::isNative).toList();
    }
}
