package io.reactorrdma.internal.transport.queuepair;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.WorkRequest;
import org.jspecify.annotations.Nullable;

/** A work request on a queue pair. Its index is the wr_id. */
public final class PostedWork extends WorkRequest {
    /** What it takes a place in. */
    enum Share {
        OPERATIONS,
        PACKETS,
        RECEIVES
    }

    final int index;
    /** Null while it is not in flight. */
    @Nullable
    Share share;

    @Nullable
    Operation operation;

    @Nullable
    RegisteredBuffer buffer;

    long source;
    private int immediate;
    private int flags;

    PostedWork(int index) {
        this.index = index;
    }

    void begin(Share newShare, @Nullable Operation owner, Verb verb, int length) {
        set(verb, length);

        share = newShare;
        operation = owner;
    }

    void onReceived(CompletionRecords records) {
        set(Verb.RECEIVE, records.length());
        immediate = records.immediate();
        flags = records.flags();
    }

    /** Returns who sent what a receive got, as struct rr_wc has it. */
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

    public @Nullable RegisteredBuffer buffer() {
        return buffer;
    }

    /** Returns the buffer, which is then the caller's to release. */
    RegisteredBuffer takeBuffer() {
        RegisteredBuffer taken = requireNonNull(buffer);
        buffer = null;
        return taken;
    }
}
