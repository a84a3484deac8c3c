package io.reactorrdma.error;

/** The peer's memory cannot be reached as asked: bounds, rights, alignment, or a revoked grant. */
public final class AccessException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public AccessException(String message, Outcome outcome) {
        super(message, outcome, null);
    }
}
