package io.reactorrdma.internal.transport;

/** The keys to some ranges of memory, for one channel's peer. Event loop only. */
public interface RemoteKeys {
    /** A part of a slice that has one key. */
    record Range(long address, long length) {}

    /**
     * Goes on making them, as a part of {@code operation}, and returns whether nothing is left to do but wait for its
     * work.
     */
    boolean open(Operation operation);

    /** The same for making them useless. */
    boolean invalidate(Operation operation);

    /** Frees those that were never usable, or have been invalidated. */
    void close();

    long address(int index);

    long key(int index);

    /** Returns whether they are usable, once posted, by the time that any later packet has arrived. */
    default boolean precedePackets() {
        return false;
    }

    /** Returns whether each channel locks the memory anew, so that running out of that is no fault of the caller's. */
    default boolean locksMemoryAnew() {
        return false;
    }
}
