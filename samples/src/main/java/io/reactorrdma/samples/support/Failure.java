package io.reactorrdma.samples.support;

import io.reactorrdma.error.RdmaException;
import picocli.CommandLine;
import reactor.core.Exceptions;

/** A failure of a tool, in words for its user. */
public final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public Failure(String message) {
        super(message);
    }

    /** Throws unless the condition holds. */
    public static void require(boolean condition, String message) {
        if (!condition) {
            throw new Failure(message);
        }
    }

    public static String oneLine(Throwable thrown) {
        Throwable error = Exceptions.unwrap(thrown);
        boolean worded = error instanceof Failure
                || error instanceof RdmaException
                || error instanceof CommandLine.ParameterException;
        return String.valueOf(worded ? error.getMessage() : error).replaceAll("\\p{Cc}", " ");
    }
}
