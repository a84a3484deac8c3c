package io.reactorrdma.error;

import org.jspecify.annotations.Nullable;

/** The connection or endpoint has ended, or is ending. It never reconnects: make a new one. */
public final class ConnectionClosedException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public ConnectionClosedException(String message, Outcome outcome, @Nullable Throwable cause) {
        super(message, outcome, cause);
    }
}
