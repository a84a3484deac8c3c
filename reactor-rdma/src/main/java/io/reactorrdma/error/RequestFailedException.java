package io.reactorrdma.error;

import static java.util.Objects.requireNonNull;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A responder has failed one request. It may have done a part of the work, and the connection goes on. */
public final class RequestFailedException extends RdmaException {
    private static final long serialVersionUID = 1L;

    private final @Nullable String peer;
    private final String reason;

    /** For a handler to fail with. The caller is told up to 500 bytes of the reason, and nothing is logged. */
    public RequestFailedException(String reason) {
        super(reason, Outcome.UNKNOWN, null);
        this.reason = requireNonNull(reason, "reason");
        peer = null;
    }

    /** What a caller gets. A handler that fails with such a one passes nothing of it on. */
    public RequestFailedException(String peer, String reason) {
        super(
                "The responder at " + peer + " failed the request"
                        + (reason.isEmpty() ? ", and gave no reason. See its log." : ": " + reason),
                Outcome.UNKNOWN,
                null);
        this.peer = peer;
        this.reason = reason;
    }

    /** Returns the responder's own words, if it chose to give any. */
    public Optional<String> reason() {
        return reason.isEmpty() ? Optional.empty() : Optional.of(reason);
    }

    /** Returns the responder's address, unless this was made for a handler to fail with. */
    public Optional<String> peer() {
        return Optional.ofNullable(peer);
    }
}
