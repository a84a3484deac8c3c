package io.reactorrdma.error;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A connection could not be made, or an address could not be bound. */
public final class ConnectFailedException extends RdmaException {
    private static final long serialVersionUID = 1L;

    private final byte[] privateData;
    private final @Nullable String reason;

    public ConnectFailedException(String message) {
        this(message, new byte[0]);
    }

    public ConnectFailedException(String message, byte[] privateData) {
        super(message, Outcome.NOT_PERFORMED, null);
        this.privateData = privateData.clone();
        reason = null;
    }

    public ConnectFailedException(String message, String reason) {
        super(message, Outcome.NOT_PERFORMED, null);
        privateData = new byte[0];
        this.reason = reason;
    }

    /** Returns the server's own words, if it refused the connection: its hook's reason, a limit, or the secret. */
    public Optional<String> reason() {
        return Optional.ofNullable(reason);
    }

    /** Returns what a rejecting endpoint sent, which a transport may pad with zeros; else nothing. */
    public byte[] privateData() {
        return privateData.clone();
    }
}
