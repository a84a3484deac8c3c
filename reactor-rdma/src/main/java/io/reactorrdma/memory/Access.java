package io.reactorrdma.memory;

/** A right that a peer is given to exposed memory. */
public enum Access {
    /** Allows reads. */
    READ,
    /** Allows writes, writes with immediate and atomic writes. */
    WRITE,
    /** Allows fetch-and-add and compare-and-swap. */
    ATOMIC
}
