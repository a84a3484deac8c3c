package io.reactorrdma.error;

/** The file or device behind a region, ours or the peer's, could not be opened, written or synced. */
public final class StorageException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public StorageException(String message, Outcome outcome) {
        super(message, outcome, null);
    }
}
