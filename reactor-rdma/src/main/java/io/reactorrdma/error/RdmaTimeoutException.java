package io.reactorrdma.error;

/** The peer did not answer in time. */
public final class RdmaTimeoutException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public RdmaTimeoutException(String message, Outcome outcome) {
        super(message, outcome, null);
    }
}
