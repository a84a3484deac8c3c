package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.reactive.MonoOperation;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.RmaMethod;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.internal.transport.WorkRequest;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** One operation of an endpoint: a receive, or work requests that are posted together. */
final class EndpointOperation<T> extends UserOperation<T> {

    private final PostTarget target;
    private final EndpointContext endpoint;
    private final ChannelContext context;
    private final EndpointQueues queues;
    private final List<WorkRequestSpec> requests;
    private final LongSupplier destination;
    private final Function<EndpointOperation<T>, @Nullable T> outcome;
    private final List<RegionSlice> pinned = new ArrayList<>(1);
    private List<Long> words = List.of();
    private @Nullable Completion received;
    private EndpointQueues.@Nullable Posting posting;
    private int posted;
    private int completed;
    private long source;

    /** The mark of the receives that go first: the peer may answer at once. */
    private long earlierReceives;

    private EndpointOperation(
            PostTarget target,
            List<WorkRequestSpec> requests,
            LongSupplier destination,
            Function<EndpointOperation<T>, @Nullable T> outcome) {
        this.target = target;
        this.requests = requests;
        this.destination = destination;
        this.outcome = outcome;
        endpoint = target.endpointContext();
        context = endpoint.context();
        queues = endpoint.queues();
    }

    /** {@code destination} gives the handle of a datagram's peer, on the poller. */
    static Mono<Void> to(LongSupplier destination, PostTarget target, WorkRequestSpec request) {
        return MonoOperation.of(() -> new EndpointOperation<Void>(target, List.of(request), destination, done -> null));
    }

    static Mono<Completion> receive(PostTarget target, WorkRequestSpec request) {
        return MonoOperation.of(
                () -> new EndpointOperation<Completion>(target, List.of(request), () -> 0, done -> done.received));
    }

    /** Emits the old values of the atomics. */
    static Mono<List<Long>> batch(PostTarget target, List<WorkRequestSpec> requests) {
        return MonoOperation.of(
                () -> new EndpointOperation<List<Long>>(target, requests, () -> 0, done -> List.copyOf(done.words)));
    }

    @Override
    protected ChannelContext context() {
        return context;
    }

    private boolean receives() {
        return requests.get(0).verb() == Verb.RECEIVE;
    }

    @Override
    protected void prepare() {
        if (requests.size() > endpoint.depth()) {
            throw new LimitException("A batch of " + requests.size() + " does not fit a send queue of "
                    + endpoint.depth() + ". Split it, or raise queueDepth.");
        }
        try {
            for (WorkRequestSpec request : requests) {
                request.check(queues.limits(), context.transport(), target.takesDatagrams());
                request.slices().forEach(slice -> pin(request, slice));
                checkOneKindOfMemory(request);
            }
        } catch (RdmaException e) {
            release();
            throw e;
        }
    }

    private void pin(WorkRequestSpec request, Slice slice) {
        RegionSlice local = request.has(WorkRequestSpec.INLINE)
                ? endpoint.memoryManager().sliceOf(slice)
                : endpoint.memoryManager().sliceForDevice(slice);
        if (local.memory().isMappedFile()) {
            throw new UnsupportedException(
                    "An endpoint cannot use a mapped file, which would crash the JVM if it were truncated. Copy"
                            + " it into a region from Rdma.allocate, or use a Connection.");
        }
        if (request.fills()) {
            local.checkWritable();
        }
        if (request.verb() == Verb.RECEIVE && local.memory().isOnGpu()) {
            checkGpuReceives();
        }
        local.pin();
        pinned.add(local);
    }

    /** EFA's provider chooses how to copy all slices by the first. */
    private void checkOneKindOfMemory(WorkRequestSpec request) {
        List<Slice> slices = request.slices();
        for (int i = 1; i < slices.size() && context.transport() == Transport.FABRIC; i++) {
            if (isOnGpu(slices.get(i)) != isOnGpu(slices.get(0))) {
                throw new UnsupportedException(
                        "On libfabric, one request cannot have both a GPU's slices and the host's. Post it in parts.");
            }
        }
    }

    private static boolean isOnGpu(Slice slice) {
        return ((RegionSlice) slice).memory().isOnGpu();
    }

    /** mlx5 delivers a short message in its completion, from which a CPU copies it. */
    private void checkGpuReceives() {
        if (context.transport() == Transport.VERBS && !"0".equals(System.getenv("MLX5_SCATTER_TO_CQE"))) {
            throw new UnsupportedException("The verbs driver may copy a short message with the CPU, which cannot reach"
                    + " a GPU's memory. Start the process with MLX5_SCATTER_TO_CQE=0 to receive into it.");
        }
    }

    @Override
    protected void release() {
        if (posting != null) {
            posting.close();
        }
        pinned.forEach(this::giveBack);
    }

    @Override
    protected void start() {
        endpoint.checkState(receives());
        pinned.forEach(this::borrow);
        posting = queues.postingOf(requests, target.takesDatagrams());
        OperationQueue receives = endpoint.receives();
        if (!receives()) {
            earlierReceives = receives.mark();
            endpoint.sends().admit(this);
        } else if (receives.size() < endpoint.depth()) {
            receives.append(this);
        } else {
            throw queueFull(receives.size());
        }
    }

    static LimitException queueFull(int size) {
        return new LimitException(
                "The receive queue is full with " + size + " receives. Post more as they complete, or make it deeper.");
    }

    @Override
    protected RdmaException endedError() {
        return EndpointContext.ended(super.endedError());
    }

    @Override
    protected boolean advance() {
        for (int i = 0; i < pinned.size(); i++) {
            pinned.get(i).checkCopy(0, 0, false);
        }

        if (!endpoint.receives().hasPosted(earlierReceives)) {
            return false;
        }
        EndpointQueues.Posting begun = requireNonNull(posting);
        if (posted == 0 && !(target.completionStream().admits(endpoint, receives()) && hasRoom() && begun.open())) {
            return false;
        }
        for (; posted < requests.size(); posted++) {
            WorkRequestSpec request = requests.get(posted);
            if (request.has(WorkRequestSpec.FENCED) && queues.operationsInFlight() > 0) {
                return false;
            }
            if (!receives() && !queues.hasRoomForOperation()) {
                return false; // a bind has taken a place while this waited at a fence
            }
            WorkRequest work = begun.post(this, request, destination.getAsLong());
            if (work == null) {
                return false;
            }
            work.label(posted, 0);
        }
        return !begun.mustClose() || (completed == requests.size() && begun.close());
    }

    private boolean hasRoom() {
        return receives() || queues.operationsInFlight() + requests.size() <= endpoint.depth();
    }

    @Override
    public void onWorkCompleted(WorkRequest work) {
        WorkRequestSpec request = requests.get(work.step());
        source = work.source();
        int length = work.length() - (receives() ? queues.limits().headerLength() : 0);
        if (receives() && !work.wasWrite() && length > request.length()) {
            stop(new LimitException(
                    "A datagram was longer than the receive, and was cut. Post longer ones.",
                    RdmaException.Outcome.UNKNOWN));
            return;
        }
        completed++;
        endpoint.counters().count(request.verb(), RmaMethod.NATIVE, length);

        if (receives()) {
            received = entry(request, length, work, null);
        } else if (target.completionStream().hasSubscriber()) {
            target.completionStream().add(entry(request, length, null, null));
        }
    }

    /** Only an atomic brings back bytes that have no slice. */
    @Override
    public void onData(WorkRequest work, int skip, ByteBuffer bytes, int index, int length) {
        words = words.isEmpty() ? new ArrayList<>() : words;
        words.add(bytes.getLong(index));
    }

    @Override
    public void onWorkFailed(WorkRequest work) {
        source = work.source();
    }

    @Override
    protected void onOutcome(@Nullable Throwable error) {
        // Only now has a receive left its queue, so that the subscriber can post another in its place.
        if (received != null && target.completionStream().hasSubscriber()) {
            target.completionStream().add(received);
        }
        for (int i = completed; error != null && i < requests.size(); i++) {
            endpoint.counters().countError(requests.get(i).verb());
            if (i < posted && target.completionStream().hasSubscriber()) {
                target.completionStream().add(entry(requests.get(i), 0, null, (RdmaException) error));
            }
        }
    }

    private Completion entry(
            WorkRequestSpec request, long length, @Nullable WorkRequest arrival, @Nullable RdmaException error) {
        return new DefaultCompletion(
                request.verb(),
                request.slices().isEmpty()
                        ? Optional.empty()
                        : Optional.of(request.slices().get(0)),
                length,
                arrival == null ? OptionalInt.empty() : arrival.immediate(),
                arrival != null && arrival.wasWrite(),
                target.endpointOf(source),
                arrival == null ? Optional.empty() : target.senderOf(arrival),
                Optional.ofNullable(error));
    }

    @Override
    protected @Nullable T result() {
        return outcome.apply(this);
    }
}
