package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** What one one-sided operation is to do. Immutable. Each default is for the verbs that do not have that part. */
public interface RmaOp {
    Verb verb();

    /** Returns where it starts in the remote region. */
    long offset();

    long length();

    /** Returns the slice that it writes from or reads into. */
    default @Nullable Slice slice() {
        return null;
    }

    /** Returns the caller's buffer that a read with no slice fills, if it has one. */
    default @Nullable ByteBuffer target() {
        return null;
    }

    /** Returns what a write that has no slice writes. */
    default byte @Nullable [] bytes() {
        return null;
    }

    default int immediate() {
        return 0;
    }

    /** Returns an atomic's delta or new value. */
    default long operand() {
        return 0;
    }

    /** Returns what a compare-and-swap expects. */
    default long compare() {
        return 0;
    }

    default boolean isDurableFlush() {
        return false;
    }

    default boolean returnsWord() {
        return verb() == Verb.FETCH_AND_ADD || verb() == Verb.COMPARE_AND_SWAP;
    }

    /** Returns the slice, once it has been checked to be of a region. */
    default @Nullable RegionSlice local() {
        return (RegionSlice) slice();
    }

    /** Copies some of the bytes to write. */
    default void copyTo(long position, ByteBuffer target, int index, int count) {
        RegionSlice local = local();
        if (local == null) {
            target.put(index, requireNonNull(bytes()), (int) position, count);
        } else {
            local.memory().copyTo(local.start() + position, target, index, count);
        }
    }
}
