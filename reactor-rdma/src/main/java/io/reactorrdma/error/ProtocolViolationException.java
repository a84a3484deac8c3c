package io.reactorrdma.error;

/** The peer sent bytes that the protocol does not allow, and was disconnected. */
public final class ProtocolViolationException extends RdmaException {
    private static final long serialVersionUID = 1L;

    public ProtocolViolationException(String what) {
        super(
                "The peer broke the protocol: " + what + ". Check that it is a reactor-rdma Connection.",
                Outcome.UNKNOWN,
                null);
    }
}
