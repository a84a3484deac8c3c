package io.reactorrdma.internal.protocol.rma;

/** What a work request does to the peer's memory, as far as order goes. */
enum OrderingClass {
    /** A native write or atomic. */
    WRITE,
    /** A native read or flush. */
    READ,
    /** An emulated operation that brings back no bytes. */
    EMULATED,
    EMULATED_READ,
    /** A request to the owner to persist a range, which takes long and which nothing but an atomic write waits for. */
    PERSIST
}
