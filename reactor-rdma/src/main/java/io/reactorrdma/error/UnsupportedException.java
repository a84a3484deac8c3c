package io.reactorrdma.error;

import org.jspecify.annotations.Nullable;

/** This machine, transport or kind of memory cannot do what was asked. */
public final class UnsupportedException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public UnsupportedException(String message) {
        this(message, null);
    }

    public UnsupportedException(String message, @Nullable Throwable cause) {
        super(message, Outcome.NOT_PERFORMED, cause);
    }
}
