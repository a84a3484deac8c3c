package io.reactorrdma.error;

/** The call is not allowed now: the region is closed, say, or the stream already has a subscriber. */
public final class InvalidStateException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public InvalidStateException(String message) {
        this(message, Outcome.NOT_PERFORMED);
    }

    public InvalidStateException(String message, Outcome outcome) {
        super(message, outcome, null);
    }
}
