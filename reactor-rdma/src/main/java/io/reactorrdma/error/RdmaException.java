package io.reactorrdma.error;

import org.jspecify.annotations.Nullable;

/** The root of the library's exceptions. The message names what failed, why, and the remedy. */
public abstract class RdmaException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** What is known about the operation that failed. */
    public enum Outcome {
        /** It had no effect and never will have, so repeating it is safe. */
        NOT_PERFORMED,
        /** It may have taken effect, whole or in part. */
        UNKNOWN
    }

    private final Outcome outcome;

    RdmaException(String message, Outcome outcome, @Nullable Throwable cause) {
        super(message, cause);
        this.outcome = outcome;
    }

    /** Returns whether the failed operation may have taken effect. */
    public final Outcome outcome() {
        return outcome;
    }
}
