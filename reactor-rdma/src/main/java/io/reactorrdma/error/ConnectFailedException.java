package io.reactorrdma.error;

/** A connection could not be made, or an address could not be bound. */
public final class ConnectFailedException extends RdmaException {
    private static final long serialVersionUID = 1L;

    private final byte[] privateData;

    public ConnectFailedException(String message) {
        this(message, new byte[0]);
    }

    public ConnectFailedException(String message, byte[] privateData) {
        super(message, Outcome.NOT_PERFORMED, null);
        this.privateData = privateData.clone();
    }

    /** Returns what a rejecting endpoint sent, which a transport may pad with zeros; else nothing. */
    public byte[] privateData() {
        return privateData.clone();
    }
}
