package io.reactorrdma.internal.transport;

/** How an operation is carried out. */
public enum RmaMethod {
    /** By the transport. */
    NATIVE,
    /** By the event loop of the memory's owner, which is asked over the message channel. */
    EMULATED,
    /** A flush, by a native read behind the writes. */
    READ
}
