package io.reactorrdma.connection;

/** Why a connection has ended, and which end did it. */
public interface CloseReason {
    /** How it ended. In every way but the first, messages may be lost. */
    enum Kind {
        /**
         * By {@code close()}, a handler that completed, or a listener that drained. Each end holds all that the other
         * sent.
         */
        GRACEFUL,
        /** By {@code dispose()} of the connection, its listener or its {@code Rdma}. */
        DISPOSED,
        /** An end gave up waiting: for a sign of life, a close, a drain or a revoke. */
        TIMED_OUT,
        /** A server's handler failed; or an end met a limit, an error or a peer that broke the protocol. */
        FAILED,
        /** The peer went without a word: its process died, the network failed, or its last word did not arrive. */
        LOST
    }

    /** One of the two ends. */
    enum End {
        LOCAL,
        PEER,
        /** For a connection that was lost. */
        UNKNOWN
    }

    Kind kind();

    /** Returns the end that began it. If both close at once, each finds itself. */
    End initiator();

    /** Returns it in words, for a log. */
    String message();
}
