package io.reactorrdma.internal.transport;

import io.reactorrdma.error.ProtocolViolationException;

/** The check on everything that a peer sends. */
public final class Violations {
    private Violations() {}

    /** Throws, naming what the peer did, unless the condition holds. */
    public static void require(boolean condition, String violation) {
        if (!condition) {
            throw new ProtocolViolationException(violation);
        }
    }
}
