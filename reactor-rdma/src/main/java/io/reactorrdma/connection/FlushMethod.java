package io.reactorrdma.connection;

/** How a flush is done. The library picks it from what both ends, the grant and the memory allow. */
public enum FlushMethod {
    /** By the transport's own flush. */
    NATIVE,
    /** By a read behind the writes. */
    READ,
    /** By a request to the owner, which for a durable flush persists the range before it answers. */
    SUPPLIED
}
