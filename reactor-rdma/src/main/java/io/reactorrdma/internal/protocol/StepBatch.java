package io.reactorrdma.internal.protocol;

import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/** A batch: its last step, and the batch before that. */
final class StepBatch implements RemoteRegion.Batch {
    private final RemoteGrant grant;
    private final @Nullable StepBatch before;
    private final @Nullable Step<?> last;

    StepBatch(RemoteGrant grant, @Nullable StepBatch before, @Nullable Step<?> last) {
        this.grant = grant;
        this.before = before;
        this.last = last;
    }

    private StepBatch then(Step<?> step) {
        return new StepBatch(grant, this, step);
    }

    @Override
    public StepBatch write(long offset, Slice data) {
        return then(grant.write(offset, data));
    }

    @Override
    public StepBatch write(long offset, ByteBuffer data) {
        return then(grant.write(offset, data));
    }

    @Override
    public StepBatch writeWithImmediate(long offset, Slice data, int immediate) {
        return then(grant.writeWithImmediate(offset, data, immediate));
    }

    @Override
    public StepBatch writeWithImmediate(long offset, ByteBuffer data, int immediate) {
        return then(grant.writeWithImmediate(offset, data, immediate));
    }

    @Override
    public StepBatch read(long offset, Slice target) {
        return then(grant.read(offset, target));
    }

    @Override
    public StepBatch atomicWrite(long offset, long value) {
        return then(grant.atomicWrite(offset, value));
    }

    @Override
    public StepBatch fetchAndAdd(long offset, long delta) {
        return then(grant.fetchAndAdd(offset, delta));
    }

    @Override
    public StepBatch compareAndSwap(long offset, long expected, long update) {
        return then(grant.compareAndSwap(offset, expected, update));
    }

    @Override
    public StepBatch flush(long offset, long length, Flush flush) {
        return then(grant.flush(offset, length, flush));
    }

    @Override
    public StepBatch flush(Flush flush) {
        return flush(0, grant.length(), flush);
    }

    @Override
    public Mono<List<Long>> execute() {
        if (last == null) {
            return Mono.error(Call::emptyBatch);
        }
        List<Step<?>> steps = new ArrayList<>();
        for (StepBatch batch = this; batch != null && batch.last != null; batch = batch.before) {
            steps.add(batch.last);
        }
        Collections.reverse(steps);
        return Call.mono(subscriber -> new Execution(subscriber, grant, steps));
    }

    private static final class Execution extends RemoteOperation<List<Long>> {
        private final RemoteGrant grant;
        private final List<Step<?>> steps;
        private final long[] words;
        private int current;

        Execution(CoreSubscriber<? super List<Long>> subscriber, RemoteGrant grant, List<Step<?>> steps) {
            super(subscriber);
            this.grant = grant;
            this.steps = steps;
            words = new long[steps.size()];
        }

        @Override
        RemoteGrant grant() {
            return grant;
        }

        @Override
        int stepCount() {
            return steps.size();
        }

        @Override
        Step<?> step(int index) {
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
}
