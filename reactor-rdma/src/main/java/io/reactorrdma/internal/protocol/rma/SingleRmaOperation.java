package io.reactorrdma.internal.protocol.rma;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import io.reactorrdma.internal.transport.RmaOp;
import java.nio.ByteBuffer;

/** An operation of one step. It emits an atomic's old value, or the bytes of a read that has no slice. */
public final class SingleRmaOperation<T> extends RmaOperation<T> {
    private final RemoteGrant grant;
    private final RmaOp op;

    public SingleRmaOperation(RmaInitiator initiator, RemoteGrant grant, RmaOp op) {
        super(initiator);
        this.grant = grant;
        this.op = op;
    }

    @Override
    int stepCount() {
        return 1;
    }

    @Override
    RmaOp step(int index) {
        return op;
    }

    @Override
    RemoteGrant grant(int step) {
        return grant;
    }

    @Override
    void afterChecks() {
        if (op.verb() == Verb.READ && op.slice() == null && op.target() == null) {
            keep(HeapBuffers.allocate((int) op.length(), "Read into a Slice", outcome()));
        }
    }

    @Override
    void onWord(int index, long old) {
        keep(old);
    }

    @Override
    void onBytes(long at, ByteBuffer bytes, int index, int length) {
        ((ByteBuffer) requireNonNull(result())).put((int) at, bytes, index, length);
    }

    @SuppressWarnings("unchecked") // the caller pairs each verb with its type
    private void keep(Object result) {
        setResult((T) result);
    }
}
