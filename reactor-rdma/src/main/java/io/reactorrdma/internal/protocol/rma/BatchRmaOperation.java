package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.internal.transport.RmaOp;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** An operation of several steps. It emits the old values of the atomics. */
public final class BatchRmaOperation extends RmaOperation<List<Long>> {
    private final List<RmaOp> steps;
    private final long[] words;
    private int current;
    private int firstUnproved;

    public BatchRmaOperation(RmaInitiator initiator, RemoteGrant grant, List<RmaOp> steps) {
        super(initiator, grant);
        this.steps = steps;
        words = new long[steps.size()];
    }

    @Override
    int stepCount() {
        return steps.size();
    }

    @Override
    RmaOp step(int index) {
        return steps.get(index);
    }

    @Override
    int current() {
        return current;
    }

    @Override
    boolean moveOn() {
        return ++current < steps.size();
    }

    @Override
    int firstUnproved() {
        return firstUnproved;
    }

    @Override
    void setFirstUnproved(int index) {
        firstUnproved = index;
    }

    @Override
    void onWord(int step, long old) {
        words[step] = old;
    }

    @Override
    void onBytes(long at, ByteBuffer bytes, int index, int length) {
        throw new AssertionError("A batch reads only into slices");
    }

    @Override
    protected List<Long> result() {
        return IntStream.range(0, words.length)
                .filter(index -> steps.get(index).returnsWord())
                .mapToObj(index -> words[index])
                .toList();
    }
}
