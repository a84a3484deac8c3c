package io.reactorrdma.endpoint;

/** A kind of operation. */
public enum Verb {
    SEND,
    RECEIVE,
    WRITE,
    WRITE_WITH_IMMEDIATE,
    READ,
    FETCH_AND_ADD,
    COMPARE_AND_SWAP,
    ATOMIC_WRITE,
    FLUSH,
    /** Giving a peer a key to memory. */
    EXPOSE,
    /** Taking that key back. */
    REVOKE
}
