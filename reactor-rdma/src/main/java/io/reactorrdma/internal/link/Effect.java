package io.reactorrdma.internal.link;

/** What a piece does to the peer's memory, as far as order goes. */
public enum Effect {
    /** Nothing, or nothing that is to be kept in order. */
    NONE,
    /** A native write or atomic. */
    WRITE,
    /** A native read or flush. */
    READ,
    /** A request to the owner's poller that brings back no bytes. */
    SUPPLIED,
    /** A request to the owner's poller to read. */
    SUPPLIED_READ,
    /** A request to the owner to persist a range, which takes long and which nothing but an atomic write waits for. */
    PERSIST
}
