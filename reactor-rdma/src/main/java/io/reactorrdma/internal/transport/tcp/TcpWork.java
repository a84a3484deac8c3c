package io.reactorrdma.internal.transport.tcp;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A work request on a socket. */
final class TcpWork extends WorkRequest {
    final Operation owner;

    /** What a read or a receive fills; null for a read whose bytes go to {@link Operation#onData}. */
    final ByteBuffer @Nullable [] targets;

    /** The position in the output at which all of it has been sent. */
    long end;

    TcpWork(Operation owner, Verb verb, int length, ByteBuffer @Nullable [] targets) {
        this.owner = owner;
        this.targets = targets;
        set(verb, length);
        owner.onWorkPosted(true);
    }

    static int lengthOf(ByteBuffer[] segments) {
        int length = 0;
        for (ByteBuffer segment : segments) {
            length += segment.remaining();
        }
        return length;
    }

    void complete() {
        owner.onWorkCompleted(this);
        owner.afterWork();
    }

    void completeReceive(RecordHeader header) {
        setArrival(header.length, header.immediate(), header.type == Records.WRITE);
        complete();
    }
}
