package io.reactorrdma.error;

/** An address, a setting or a range of local memory is wrong. */
public final class InvalidArgumentException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public InvalidArgumentException(String message) {
        super(message, Outcome.NOT_PERFORMED, null);
    }
}
