package io.reactorrdma.internal.link;

/** The keys to some ranges of memory, for one link's peer. Poller only. */
interface Keys {
    /** A part of an exposure that has one key. */
    record Range(long address, long length) {}

    /**
     * Goes on making them, as a part of {@code operation}, and returns whether nothing is left to do but wait for its
     * pieces.
     */
    boolean open(Operation operation);

    /** The same for making them useless. */
    boolean invalidate(Operation operation);

    /** Frees those that were never usable, or have been invalidated. */
    void close();

    long address(int index);

    long key(int index);
}
