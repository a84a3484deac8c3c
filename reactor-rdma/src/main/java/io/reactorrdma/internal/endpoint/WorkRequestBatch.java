package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.reactive.MonoOperation;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A batch: its last request, and the batch before that. */
final class WorkRequestBatch implements Endpoint.Batch {
    private final PostTarget target;
    private final @Nullable WorkRequestBatch before;
    private final @Nullable WorkRequestSpec last;

    WorkRequestBatch(PostTarget target, @Nullable WorkRequestBatch before, @Nullable WorkRequestSpec last) {
        this.target = target;
        this.before = before;
        this.last = last;
    }

    private WorkRequestBatch then(WorkRequestSpec request) {
        return new WorkRequestBatch(target, this, request);
    }

    private WorkRequestBatch change(UnaryOperator<WorkRequestSpec> change) {
        if (last == null) {
            throw new InvalidStateException("This batch is empty. Add the operation first, and then say how it goes.");
        }
        return new WorkRequestBatch(target, before, change.apply(last));
    }

    @Override
    public WorkRequestBatch send(Slice... data) {
        return then(WorkRequestSpec.of(Verb.SEND, 0, 0, List.of(data)));
    }

    @Override
    public WorkRequestBatch write(long address, long key, Slice... data) {
        return then(WorkRequestSpec.of(Verb.WRITE, address, key, List.of(data)));
    }

    @Override
    public WorkRequestBatch read(long address, long key, Slice... targets) {
        return then(WorkRequestSpec.of(Verb.READ, address, key, List.of(targets)));
    }

    @Override
    public WorkRequestBatch fetchAndAdd(long address, long key, long delta) {
        return then(WorkRequestSpec.word(Verb.FETCH_AND_ADD, address, key, delta, 0));
    }

    @Override
    public WorkRequestBatch compareAndSwap(long address, long key, long expected, long update) {
        return then(WorkRequestSpec.word(Verb.COMPARE_AND_SWAP, address, key, update, expected));
    }

    @Override
    public WorkRequestBatch atomicWrite(long address, long key, long value) {
        return then(WorkRequestSpec.word(Verb.ATOMIC_WRITE, address, key, value, 0));
    }

    @Override
    public WorkRequestBatch flush(long address, long key, long length, Flush flush) {
        return then(WorkRequestSpec.flush(address, key, length, flush));
    }

    @Override
    public WorkRequestBatch flush(long address, long key, Flush flush) {
        return then(WorkRequestSpec.flush(address, key, 0, flush).with(WorkRequestSpec.WHOLE_REGION));
    }

    @Override
    public WorkRequestBatch withImmediate(int immediate) {
        return change(request -> request.withImmediate(immediate));
    }

    @Override
    public WorkRequestBatch fenced() {
        return change(request -> request.with(WorkRequestSpec.FENCED));
    }

    @Override
    public WorkRequestBatch inline() {
        return change(request -> request.with(WorkRequestSpec.INLINE));
    }

    @Override
    public Mono<List<Long>> execute() {
        if (last == null) {
            return Mono.error(MonoOperation::emptyBatch);
        }
        ArrayDeque<WorkRequestSpec> requests = new ArrayDeque<>();
        for (WorkRequestBatch batch = this; batch != null && batch.last != null; batch = batch.before) {
            requests.addFirst(batch.last);
        }
        return EndpointOperation.batch(target, List.copyOf(requests));
    }
}
