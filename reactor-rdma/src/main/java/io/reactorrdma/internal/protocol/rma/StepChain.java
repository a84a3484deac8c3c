package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.memory.Flush;
import org.jspecify.annotations.Nullable;

/** The steps of a batch: its last one, and the batch before that. Immutable. */
public final class StepChain {
    final @Nullable StepChain before;
    final RemoteGrant grant;
    final RmaOp op;
    final int count;

    private final @Nullable Flush strongestFlush;

    public StepChain(@Nullable StepChain before, RemoteGrant grant, RmaOp op) {
        this.before = before;
        this.grant = grant;
        this.op = op;
        count = before == null ? 1 : before.count + 1;
        Flush earlier = before == null ? null : before.strongestFlush;
        strongestFlush = op.isDurableFlush()
                ? Flush.DURABLE
                : earlier == null && op.verb() == Verb.FLUSH ? Flush.VISIBLE : earlier;
    }

    public @Nullable Flush strongestFlush() {
        return strongestFlush;
    }
}
