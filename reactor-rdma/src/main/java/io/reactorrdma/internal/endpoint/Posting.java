package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.link.Backlog;
import io.reactorrdma.internal.link.Effect;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.Buffer;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.memory.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/** One operation of an endpoint: a receive, or work requests that are posted together. */
final class Posting<T> extends Call<T> {
    /** No datagram is longer, so no more of a slice is posted for one. */
    private static final int MAX_DATAGRAM = 1 << 16;

    private final Poster poster;
    private final Link link;
    private final List<Request> requests;
    private final LongSupplier destination;
    private final Function<Posting<T>, @Nullable T> outcome;
    private final List<RegionSlice> pinned = new ArrayList<>(1);
    private List<Long> words = List.of();
    private @Nullable Completion received;
    private @Nullable ReadSinks sinks;
    private int posted;
    private int completed;
    private long source;

    private Posting(
            CoreSubscriber<? super T> subscriber,
            Poster poster,
            List<Request> requests,
            LongSupplier destination,
            Function<Posting<T>, @Nullable T> outcome) {
        super(subscriber);
        this.poster = poster;
        this.requests = requests;
        this.destination = destination;
        this.outcome = outcome;
        link = poster.link();
    }

    /** {@code destination} gives the handle of a datagram's peer, on the poller. */
    static Mono<Void> to(LongSupplier destination, Poster poster, Request request) {
        return Call.mono(
                subscriber -> new Posting<Void>(subscriber, poster, List.of(request), destination, done -> null));
    }

    static Mono<Completion> receive(Poster poster, Request request) {
        return Call.mono(subscriber ->
                new Posting<Completion>(subscriber, poster, List.of(request), () -> 0, done -> done.received));
    }

    /** Emits the old values of the atomics. */
    static Mono<List<Long>> batch(Poster poster, List<Request> requests) {
        return Call.mono(subscriber ->
                new Posting<List<Long>>(subscriber, poster, requests, () -> 0, done -> List.copyOf(done.words)));
    }

    @Override
    protected Link owner() {
        return link;
    }

    @Override
    protected Poller poller() {
        return link.poller();
    }

    private boolean receives() {
        return requests.get(0).verb() == Verb.RECEIVE;
    }

    @Override
    protected void prepare() {
        if (requests.size() > link.settings().queueDepth()) {
            throw new LimitException("A batch of " + requests.size() + " does not fit a send queue of "
                    + link.settings().queueDepth() + ". Split it, or raise queueDepth.");
        }
        try {
            for (Request request : requests) {
                request.check(link, poster.takesDatagrams());
                request.slices().forEach(slice -> pin(request, slice));
                checkOneKindOfMemory(request);
            }
        } catch (RdmaException e) {
            release();
            throw e;
        }
    }

    private void pin(Request request, Slice slice) {
        RegionSlice local = request.has(Request.INLINE)
                ? RegionSlice.of(slice, link.memories())
                : RegionSlice.forDevice(slice, link.memories());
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
    private void checkOneKindOfMemory(Request request) {
        List<Slice> slices = request.slices();
        for (int i = 1; i < slices.size() && link.transport() == Transport.FABRIC; i++) {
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
        if (link.transport() == Transport.VERBS && !"0".equals(System.getenv("MLX5_SCATTER_TO_CQE"))) {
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
        checkState(link, receives());
        pinned.forEach(this::borrow);
        sinks = ReadSinks.of(link, requests);
        Backlog receives = link.backlogs().receives();
        if (!receives()) {
            link.backlogs().ordered().admit(this);
        } else if (receives.size() < link.settings().queueDepth()) {
            receives.append(this);
        } else {
            throw queueFull(receives.size());
        }
    }

    static LimitException queueFull(int size) {
        return new LimitException(
                "The receive queue is full with " + size + " receives. Post more as they complete, or make it deeper.");
    }

    /** As verbs does, refuses most things before the endpoint is connected, and everything after it has ended. */
    static void checkState(Link link, boolean mayPrecedeConnecting) {
        if (!link.isUsable()) {
            throw ended(link.closedError(RdmaException.Outcome.NOT_PERFORMED));
        }
        if (!mayPrecedeConnecting && !link.isConnected()) {
            throw new InvalidStateException("This endpoint is not connected yet. Wait for connect or accept.");
        }
    }

    private static InvalidStateException ended(RdmaException why) {
        return new InvalidStateException("This endpoint has ended. " + why.getMessage());
    }

    @Override
    protected RdmaException endedError() {
        return ended(super.endedError());
    }

    @Override
    protected boolean advance() {
        for (int i = 0; i < pinned.size(); i++) {
            pinned.get(i).checkCopy(0, 0, false);
        }
        Queues queues = link.queues();
        if (posted == 0 && !(poster.completionStream().admits(link, receives()) && hasRoom(queues) && isRegistered())) {
            return false;
        }
        for (; posted < requests.size(); posted++) {
            Request request = requests.get(posted);
            if (request.has(Request.FENCED) && queues.operationsInFlight() > 0) {
                return false;
            }
            if (!receives() && !queues.admits(Effect.NONE)) {
                return false; // a bind has taken a place while this waited at a fence
            }
            post(request, queues);
        }
        return sinks == null || (completed == requests.size() && sinks.close());
    }

    private boolean hasRoom(Queues queues) {
        return receives()
                || queues.operationsInFlight() + requests.size()
                        <= link.settings().queueDepth();
    }

    private boolean isRegistered() {
        if (sinks != null && !sinks.open()) {
            return false;
        }
        for (Request request : requests) {
            for (Slice slice : request.slices()) {
                if (!request.has(Request.INLINE)
                        && !fillsSink(request)
                        && registrationOf(request, (RegionSlice) slice) == 0) {
                    return false;
                }
            }
        }
        return true;
    }

    private boolean fillsSink(Request request) {
        return sinks != null && request.verb() == Verb.READ;
    }

    private long registrationOf(Request request, RegionSlice slice) {
        if (fillsSink(request)) {
            return requireNonNull(sinks).registrationOf(slice);
        }
        return request.has(Request.INLINE) ? 0 : link.queues().registration(slice.memory());
    }

    private void post(Request request, Queues queues) {
        long peer = destination.getAsLong();
        // A datagram's header goes before the slice, and a spare byte after it shows one that was cut.
        boolean framed = receives() && poster.takesDatagrams();
        int header = queues.limits().headerLength();
        Buffer own = request.returnsWord() || framed ? queues.buffers().acquire(header + Long.BYTES) : null;
        int length = framed ? header : (int) request.length();
        queues.post(this, request.verb(), Effect.NONE, length, own).step = posted;
        WorkRecords record = queues.work();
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
        if (request.has(Request.IMMEDIATE)) {
            record.immediate((int) request.operand());
        }
        record.flag((request.has(Request.PERSISTENT) ? WorkRecords.PERSISTENT : 0)
                | (request.has(Request.WHOLE_REGION) ? WorkRecords.WHOLE_REGION : 0)
                | (request.has(Request.INLINE) ? WorkRecords.INLINE : 0));
    }

    @Override
    protected void onPiece(Piece piece) {
        Request request = requests.get(piece.step);
        source = piece.source();
        int length = piece.length() - (receives() ? link.queues().limits().headerLength() : 0);
        if (receives() && !piece.wasWrite() && length > request.length()) {
            stop(new LimitException(
                    "A datagram was longer than the receive, and was cut. Post longer ones.",
                    RdmaException.Outcome.UNKNOWN));
            return;
        }
        completed++;
        link.counters().count(request.verb(), Counters.Method.NATIVE, length);
        if (request.returnsWord()) {
            words = words.isEmpty() ? new ArrayList<>() : words;
            words.add(requireNonNull(piece.buffer()).bytes.getLong(0));
        }
        if (receives()) {
            received = entry(request, length, piece, null);
        } else if (poster.completionStream().hasSubscriber()) {
            poster.completionStream().add(entry(request, length, null, null));
        }
    }

    @Override
    protected void onPieceFailed(Piece piece) {
        source = piece.source();
    }

    @Override
    protected void onOutcome(@Nullable Throwable error) {
        // Only now has a receive left its queue, so that the subscriber can post another in its place.
        if (received != null && poster.completionStream().hasSubscriber()) {
            poster.completionStream().add(received);
        }
        for (int i = completed; error != null && i < requests.size(); i++) {
            link.counters().countError(requests.get(i).verb());
            if (i < posted && poster.completionStream().hasSubscriber()) {
                poster.completionStream().add(entry(requests.get(i), 0, null, (RdmaException) error));
            }
        }
    }

    private Completion entry(Request request, long length, @Nullable Piece arrival, @Nullable RdmaException error) {
        return new Entry(
                request.verb(),
                request.slices().isEmpty()
                        ? Optional.empty()
                        : Optional.of(request.slices().get(0)),
                length,
                arrival != null && arrival.hasImmediate() ? OptionalInt.of(arrival.immediate()) : OptionalInt.empty(),
                arrival != null && arrival.wasWrite(),
                poster.endpointOf(source),
                arrival == null ? Optional.empty() : poster.senderOf(arrival),
                Optional.ofNullable(error));
    }

    @Override
    protected @Nullable T result() {
        return outcome.apply(this);
    }
}
