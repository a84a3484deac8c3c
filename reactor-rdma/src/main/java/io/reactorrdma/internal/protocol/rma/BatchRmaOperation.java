package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.internal.transport.RmaOp;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** An operation of several steps. It emits the old values of the atomics. */
public final class BatchRmaOperation extends RmaOperation<List<Long>> {
    private final StepChain[] steps;
    private final long[] words;
    private int current;
    private int firstUnproved;

    public BatchRmaOperation(RmaInitiator initiator, StepChain last) {
        super(initiator);
        steps = new StepChain[last.count];
        for (StepChain step = last; step != null; step = step.before) {
            steps[step.count - 1] = step;
        }
        words = new long[steps.length];
    }

    @Override
    int stepCount() {
        return steps.length;
    }

    @Override
    RmaOp step(int index) {
        return steps[index].op;
    }

    @Override
    RemoteGrant grant(int step) {
        return steps[step].grant;
    }

    @Override
    int current() {
        return current;
    }

    @Override
    boolean moveOn() {
        return ++current < steps.length;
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
        throw new AssertionError("A batch reads only into its caller's memory");
    }

    @Override
    protected List<Long> result() {
        return IntStream.range(0, words.length)
                .filter(index -> steps[index].op.returnsWord())
                .mapToObj(index -> words[index])
                .toList();
    }
}
