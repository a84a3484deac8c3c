package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A batch: its last request, and the batch before that. */
final class RequestBatch implements Endpoint.Batch {
    private final Poster poster;
    private final @Nullable RequestBatch before;
    private final @Nullable Request last;

    RequestBatch(Poster poster, @Nullable RequestBatch before, @Nullable Request last) {
        this.poster = poster;
        this.before = before;
        this.last = last;
    }

    private RequestBatch then(Request request) {
        return new RequestBatch(poster, this, request);
    }

    private RequestBatch change(UnaryOperator<Request> change) {
        if (last == null) {
            throw new InvalidStateException("This batch is empty. Add the operation first, and then say how it goes.");
        }
        return new RequestBatch(poster, before, change.apply(last));
    }

    @Override
    public RequestBatch send(Slice... data) {
        return then(Request.of(Verb.SEND, 0, 0, List.of(data)));
    }

    @Override
    public RequestBatch write(long address, long key, Slice... data) {
        return then(Request.of(Verb.WRITE, address, key, List.of(data)));
    }

    @Override
    public RequestBatch read(long address, long key, Slice... targets) {
        return then(Request.of(Verb.READ, address, key, List.of(targets)));
    }

    @Override
    public RequestBatch fetchAndAdd(long address, long key, long delta) {
        return then(Request.word(Verb.FETCH_AND_ADD, address, key, delta, 0));
    }

    @Override
    public RequestBatch compareAndSwap(long address, long key, long expected, long update) {
        return then(Request.word(Verb.COMPARE_AND_SWAP, address, key, update, expected));
    }

    @Override
    public RequestBatch atomicWrite(long address, long key, long value) {
        return then(Request.word(Verb.ATOMIC_WRITE, address, key, value, 0));
    }

    @Override
    public RequestBatch flush(long address, long key, long length, Flush flush) {
        return then(Request.flush(address, key, length, flush));
    }

    @Override
    public RequestBatch flush(long address, long key, Flush flush) {
        return then(Request.flush(address, key, 0, flush).with(Request.WHOLE_REGION));
    }

    @Override
    public RequestBatch withImmediate(int immediate) {
        return change(request -> request.withImmediate(immediate));
    }

    @Override
    public RequestBatch fenced() {
        return change(request -> request.with(Request.FENCED));
    }

    @Override
    public RequestBatch inline() {
        return change(request -> request.with(Request.INLINE));
    }

    @Override
    public Mono<List<Long>> execute() {
        if (last == null) {
            return Mono.error(Call::emptyBatch);
        }
        ArrayDeque<Request> requests = new ArrayDeque<>();
        for (RequestBatch batch = this; batch != null && batch.last != null; batch = batch.before) {
            requests.addFirst(batch.last);
        }
        return Posting.batch(poster, List.copyOf(requests));
    }
}
