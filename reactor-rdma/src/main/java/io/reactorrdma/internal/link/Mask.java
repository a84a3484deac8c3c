package io.reactorrdma.internal.link;

import io.reactorrdma.internal.jni.Abilities;

/**
 * What an {@code Rdma} does without, though its transports could do it.
 *
 * @param abilities bits of {@link Abilities}
 * @param maxWindowBytes the longest window to bind; a multiple of 8
 */
public record Mask(int abilities, long maxWindowBytes) {
    /** For tests, which take the paths of lesser devices with it: more bits to mask. Read when an Rdma is built. */
    public static final String ABILITIES_PROPERTY = "reactorrdma.test.maskedAbilities";

    /** For tests: a lower limit on windows. Read when an Rdma is built. */
    public static final String WINDOW_PROPERTY = "reactorrdma.test.maxWindowBytes";

    public static Mask of(int disabled) {
        return new Mask(
                disabled | Integer.getInteger(ABILITIES_PROPERTY, 0), Long.getLong(WINDOW_PROPERTY, Long.MAX_VALUE));
    }
}
