package io.reactorrdma.internal.link;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.memory.Buffer;
import org.jspecify.annotations.Nullable;

/** One work request in flight, or one request to the owner's poller. Reused: keep none past its completion. */
public final class Piece {
    /** What a piece takes a place in. */
    enum Queue {
        /** The send queue's share for operations. */
        OPERATIONS,
        /** The send queue's share for a connection's transfers, which so never wait behind operations. */
        TRANSFERS,
        RECEIVES,
        /** None of the device's. */
        REQUESTS
    }

    final int index;
    Queue queue = Queue.OPERATIONS;
    Effect effect = Effect.NONE;

    @Nullable
    Operation operation;

    @Nullable
    Buffer buffer;

    boolean inFlight;
    int length;
    int immediate;
    int flags;
    long source;

    /** For the operation to know the piece by: which of its steps, and how far into that. */
    public int step;

    public long position;

    Piece(int index) {
        this.index = index;
    }

    /** Returns the bytes that it moves; for a receive that has completed, the bytes that arrived. */
    public int length() {
        return length;
    }

    /** Returns who sent what a receive got, as struct rr_completion has it. */
    public long source() {
        return source;
    }

    public boolean hasImmediate() {
        return (flags & CompletionRecords.IMMEDIATE) != 0;
    }

    public int immediate() {
        return immediate;
    }

    /** Returns whether a write with immediate took this receive. */
    public boolean wasWrite() {
        return (flags & CompletionRecords.WAS_WRITE) != 0;
    }

    public @Nullable Buffer buffer() {
        return buffer;
    }

    /** Returns the buffer, which is then the caller's to release. */
    public Buffer takeBuffer() {
        Buffer taken = requireNonNull(buffer);
        buffer = null;
        return taken;
    }

    public Operation operation() {
        return requireNonNull(operation);
    }
}
