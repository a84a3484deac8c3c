package io.reactorrdma.internal.memory;

import java.lang.ref.Cleaner;

/** The one thread that acts on what has become unreachable. */
public final class Reclaimer {
    private static final Cleaner CLEANER = Cleaner.create();

    private Reclaimer() {}

    /** The action must not refer to the object, and must not block. */
    public static Cleaner.Cleanable register(Object object, Runnable action) {
        return CLEANER.register(object, action);
    }
}
