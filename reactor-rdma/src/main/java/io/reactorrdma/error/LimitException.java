package io.reactorrdma.error;

/** A limit of the library, the device or the system was reached: a size, a queue, or locked memory. */
public final class LimitException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public LimitException(String message) {
        this(message, Outcome.NOT_PERFORMED);
    }

    public LimitException(String message, Outcome outcome) {
        super(message, outcome, null);
    }
}
