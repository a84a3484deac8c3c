package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.reactive.MonoOperation;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.RmaMethod;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.internal.transport.WorkRequest;
import io.reactorrdma.internal.transport.queuepair.PostedWork;
import io.reactorrdma.internal.transport.queuepair.WorkQueues;
import io.reactorrdma.memory.Slice;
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
    /** No datagram is longer, so no more of a slice is posted for one. */
    private static final int MAX_DATAGRAM = 1 << 16;

    private final PostTarget target;
    private final EndpointContext endpoint;
    private final ChannelContext context;
    private final WorkQueues queues;
    private final List<WorkRequestSpec> requests;
    private final LongSupplier destination;
    private final Function<EndpointOperation<T>, @Nullable T> outcome;
    private final List<RegionSlice> pinned = new ArrayList<>(1);
    private List<Long> words = List.of();
    private @Nullable Completion received;
    private @Nullable ReadSinkRegistration sinks;
    private int posted;
    private int completed;
    private long source;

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
                request.check(queues, context.transport(), target.takesDatagrams());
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
        if (sinks != null) {
            sinks.close();
        }
        pinned.forEach(this::giveBack);
    }

    @Override
    protected void start() {
        endpoint.checkState(receives());
        pinned.forEach(this::borrow);
        sinks = ReadSinkRegistration.of(endpoint, requests);
        OperationQueue receives = endpoint.receives();
        if (!receives()) {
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

        if (posted == 0 && !(target.completionStream().admits(endpoint, receives()) && hasRoom() && isRegistered())) {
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
            post(request);
        }
        return sinks == null || (completed == requests.size() && sinks.close());
    }

    private boolean hasRoom() {
        return receives() || queues.operationsInFlight() + requests.size() <= endpoint.depth();
    }

    private boolean isRegistered() {
        if (sinks != null && !sinks.open()) {
            return false;
        }
        for (WorkRequestSpec request : requests) {
            for (Slice slice : request.slices()) {
                if (!request.has(WorkRequestSpec.INLINE)
                        && !fillsSink(request)
                        && registrationOf(request, (RegionSlice) slice) == 0) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean fillsSink(WorkRequestSpec request) {
        return sinks != null && request.verb() == Verb.READ;
    }

    private long registrationOf(WorkRequestSpec request, RegionSlice slice) {
        if (fillsSink(request)) {
            return requireNonNull(sinks).registrationOf(slice);
        }
        return request.has(WorkRequestSpec.INLINE) ? 0 : queues.registration(slice.memory());
    }

    private void post(WorkRequestSpec request) {
        long peer = destination.getAsLong();
        // A datagram's header goes before the slice, and a spare byte after it shows one that was cut.
        boolean framed = receives() && target.takesDatagrams();
        int header = queues.limits().headerLength();
        RegisteredBuffer own =
                request.returnsWord() || framed ? queues.buffers().acquire(header + Long.BYTES) : null;
        int length = framed ? header : (int) request.length();
        queues.post(this, request.verb(), length, own).label(posted, 0);
        WorkRecords record = queues.record();
        for (Slice slice : request.slices()) {
            RegionSlice local = (RegionSlice) slice;
            long room = framed ? Math.min(local.length(), MAX_DATAGRAM) : local.length();
            record.segment(local.address(), room, registrationOf(request, local));
        }
        if (framed) {
            record.segment(requireNonNull(own).address + header, 1, own.registration);
        }
        record.remote(request.address(), request.key());
        record.operands(request.operand(), request.compare());
        record.peer(peer);
        if (request.has(WorkRequestSpec.IMMEDIATE)) {
            record.immediate((int) request.operand());
        }
        record.flag((request.has(WorkRequestSpec.PERSISTENT) ? WorkRecords.PERSISTENT : 0)
                | (request.has(WorkRequestSpec.WHOLE_REGION) ? WorkRecords.WHOLE_REGION : 0)
                | (request.has(WorkRequestSpec.INLINE) ? WorkRecords.INLINE : 0));
    }

    @Override
    public void onWorkCompleted(WorkRequest done) {
        PostedWork work = (PostedWork) done;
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
        if (request.returnsWord()) {
            words = words.isEmpty() ? new ArrayList<>() : words;
            words.add(requireNonNull(work.buffer()).bytes.getLong(0));
        }
        if (receives()) {
            received = entry(request, length, work, null);
        } else if (target.completionStream().hasSubscriber()) {
            target.completionStream().add(entry(request, length, null, null));
        }
    }

    @Override
    public void onWorkFailed(WorkRequest work) {
        source = ((PostedWork) work).source();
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
            WorkRequestSpec request, long length, @Nullable PostedWork arrival, @Nullable RdmaException error) {
        return new DefaultCompletion(
                request.verb(),
                request.slices().isEmpty()
                        ? Optional.empty()
                        : Optional.of(request.slices().get(0)),
                length,
                arrival != null && arrival.hasImmediate() ? OptionalInt.of(arrival.immediate()) : OptionalInt.empty(),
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
