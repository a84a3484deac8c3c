package io.reactorrdma.internal.transport.queuepair;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.WorkRequest;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A work request on a queue pair. Its index is the wr_id. */
public final class PostedWork extends WorkRequest {
    /** What it takes a place in. */
    enum Share {
        OPERATIONS,
        PACKETS,
        RECEIVES,
        /** A {@link SharedReceiveQueue}, which posts it again by itself. */
        SHARED_RECEIVES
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

    PostedWork(int index) {
        this.index = index;
    }

    void begin(Share newShare, @Nullable Operation owner, Verb verb, int length) {
        set(verb, length);

        share = newShare;
        operation = owner;
    }

    void onReceived(CompletionRecords records) {
        int flags = records.flags();
        setArrival(
                records.length(),
                (flags & CompletionRecords.IMMEDIATE) == 0 ? OptionalInt.empty() : OptionalInt.of(records.immediate()),
                (flags & CompletionRecords.WAS_WRITE) != 0);
    }

    @Override
    public long source() {
        return source;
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
