package io.reactorrdma.internal.link;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Deferred;
import io.reactorrdma.internal.poller.Guard;
import io.reactorrdma.internal.poller.Handler;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.poller.Timers;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One native endpoint, from dialling or adopting to the end of its last operation.
 *
 * <p>Nothing is posted, and nothing is torn down, inside the call that asks for it: both happen later in the same pass
 * of the poller. So a subscriber can do anything from inside a signal. Poller only, unless a method says otherwise.
 */
public final class Link implements Handler {
    /** Enough turns to empty the deepest completion queue. */
    private static final int MAX_DRAINING_TURNS = 4096;

    @SuppressWarnings("StaticAssignmentOfThrowable") // made ahead, for when no other can be
    private static final RdmaException NO_HEAP = Failures.ofFullHeap();

    private enum State {
        RESOLVING,
        OPEN,
        CONNECTING,
        CONNECTED,
        /** The peer is gone, or an operation failed. What arrived before that is still being delivered. */
        DRAINING,
        STOPPING,
        TORN_DOWN
    }

    private final Station station;
    private final Poller poller;
    private final Route route;
    private final Settings settings;
    private final Counters counters;
    private final Queues.Depths depths;
    private final Deferred flush;
    private final Backlogs backlogs = new Backlogs(this);
    private final Set<Exposure> exposures = new LinkedHashSet<>();

    private LinkHandler handler = cause -> {};
    private State state = State.RESOLVING;
    private long id;
    private long endpoint;
    private Address peer;
    private @Nullable Queues queues;
    private Timers.@Nullable Timer deadline;
    private @Nullable Seats seats;
    private @Nullable Teardown teardown;
    private boolean wasConnected;
    private boolean wasRejected;
    private boolean endedWell;

    /** The poller's turn in which this last had a completion or an event. */
    private long activeTurn;

    private long oneSidedDone;
    private long changes;

    /** Why the link ends; set once, and read by any thread. */
    private volatile @Nullable RdmaException cause;

    Link(Station station, Route route, Address peer, Settings settings, Queues.Depths depths) {
        this.station = station;
        this.route = route;
        this.peer = peer;
        this.settings = settings;
        this.depths = depths;
        poller = station.poller();
        counters = station.counters(route.transport());
        flush = new Deferred(poller, this::flush);
    }

    public LinkHandler handler() {
        return handler;
    }

    public void setHandler(LinkHandler next) {
        handler = next;
    }

    /** Starts towards the peer. {@link LinkHandler#onOpen} or {@link LinkHandler#onClosed} follows. */
    void dial() {
        try {
            id = station.enlist(this);
            endpoint = route.resolve(station.channel(route), id, settings);
        } catch (RdmaException e) {
            abort(e);
        }
    }

    /**
     * Takes over a listener's request, and creates the queues. If this throws, the link has aborted; past a limit of
     * the listener, having rejected with what {@code refusal} makes of the reason.
     */
    void adopt(Event request, Seats listeners, Function<String, byte[]> refusal) {
        endpoint = request.endpoint();
        try {
            id = station.enlist(this);
            startDeadline();
            Errno.check(Natives.endpointAdopt(endpoint, station.channel(route), id), "accept a connection");
            String full = listeners.take(this);
            if (full != null) {
                counters.countRefusal(Counters.Refusal.LIMIT);
                checkHandshake(Natives.endpointReject(endpoint, refusal.apply(full)));
                throw new LimitException(full);
            }
            seats = listeners;
            open(request.device());
        } catch (RdmaException e) {
            abort(e);
            throw e;
        }
    }

    /** Makes an endpoint that does not connect, on a device unless it picks one. If this throws, it has aborted. */
    void create(String device) {
        try {
            id = station.enlist(this);
            Event created = route.create(station.channel(route), id);
            endpoint = created.endpoint();
            open(device.isEmpty() ? created.device() : device);
            state = State.CONNECTED;
        } catch (RdmaException e) {
            abort(e);
            throw e;
        }
    }

    private void open(String name) {
        queues = Queues.open(this, station, route, name, endpoint, depths);
        state = State.OPEN;
    }

    /** The handshake is over. */
    public void onEstablished() {
        cancelDeadline();
        if (seats != null) {
            seats.onEstablished(this);
        }
    }

    /** Starts the connect timeout again. */
    public void startDeadline() {
        cancelDeadline();
        Duration timeout = settings.connectTimeout();
        deadline = poller.timers().after(timeout, () -> abort(Failures.ofTimeout(peer, timeout, route.hintFor(peer))));
    }

    private void cancelDeadline() {
        if (deadline != null) {
            deadline.cancel();
            deadline = null;
        }
    }

    public void connect(byte[] privateData) {
        beginHandshake();
        checkHandshake(Natives.endpointConnect(endpoint, privateData));
    }

    public void accept(byte[] privateData) {
        beginHandshake();
        checkHandshake(Natives.endpointAccept(endpoint, privateData));
    }

    public void reject(byte[] privateData) {
        beginHandshake();
        checkHandshake(Natives.endpointReject(endpoint, privateData));
        close("was rejected");
    }

    private void beginHandshake() {
        checkAlive();
        if (state != State.OPEN) {
            throw new InvalidStateException("This endpoint has connected or answered already. Do that only once.");
        }
        state = State.CONNECTING;
        // The receives must be on the device before the peer can send.
        backlogs.receives().drain();
        poller.post();
    }

    private void checkHandshake(int error) {
        if (error < 0) {
            abort(Failures.ofConnect(peer, error));
        }
    }

    @Override
    public void onEvent(Event event) {
        if (cause != null) {
            return;
        }
        try {
            switch (event.kind()) {
                case RESOLVED -> {
                    open(event.device());
                    handler.onOpen();
                }
                case CONNECTED -> connected(event.data());
                case REJECTED -> {
                    wasRejected = true;
                    abort(wasConnected ? failure(Errno.ECONNRESET, "") : handler.onRejected(event.data()));
                }
                case PEER -> handler.onPeer(event.data());
                default -> drainThenAbort(failure(event.status(), ""));
            }
        } catch (Throwable e) {
            abortOn(e);
        }
    }

    private RdmaException failure(int status, String details) {
        return wasConnected || !route.connects()
                ? Failures.ofConnection(peer, status, handler.checksOperations(), details)
                : Failures.ofConnect(peer, status);
    }

    private void connected(byte[] privateData) {
        if (state == State.CONNECTING) {
            state = State.CONNECTED;
            wasConnected = true;
            counters.opened++;
            wake();
            handler.onConnected(privateData);
        }
    }

    @Override
    public void onCompletion(CompletionRecords records) {
        if (isStopping()) {
            return;
        }
        try {
            Piece piece = queues().piece(records.context());
            piece.source = records.source();
            if (records.status() == 0) {
                succeeded(piece, records);
            } else {
                failed(piece, records);
            }
        } catch (Throwable e) {
            abortOn(e);
        }
    }

    private void succeeded(Piece piece, CompletionRecords records) {
        boolean shared = route.kind() == Kind.RECEIVE_QUEUE;
        Link receiver = shared && poller.handlers().find(piece.source) instanceof Link member ? member : this;
        if (receiver.state == State.CONNECTING && piece.queue == Piece.Queue.RECEIVES) {
            // An acceptor can get the first message before it hears that it is connected.
            receiver.connected(new byte[0]);
        }
        activeTurn = poller.turn();
        oneSidedDone += piece.effect != Effect.NONE ? 1 : 0;
        wake();
        if (piece.queue == Piece.Queue.RECEIVES) {
            piece.length = records.length();
            piece.immediate = records.immediate();
            piece.flags = records.flags();
            if (piece.operation == null) {
                queues().vacate(piece);
                handler.onReceived(piece);
                queues().recycle(piece);
                return;
            }
        }
        queues().complete(piece);
    }

    private void failed(Piece piece, CompletionRecords records) {
        // Receives that are flushed while connecting only echo the event that says why.
        if (cause != null || (!wasConnected && route.connects() && records.status() == Errno.ECANCELED)) {
            return;
        }
        RdmaException error = failure(records.status(), queues().explain(records));
        if ((records.flags() & CompletionRecords.REFUSED) == 0 && handler.survives(piece.source, error)) {
            queues().fail(piece, error);
            return;
        }
        if (piece.operation != null && piece.operation.failure == null) {
            piece.operation.failure = error;
        }
        drainThenAbort(error);
    }

    private void drainThenAbort(RdmaException why) {
        cause = why;
        state = State.DRAINING;
        cancelDeadline();
        activeTurn = poller.turn();
        wake();
    }

    /** Aborts for whatever was thrown in the middle of this link's work. It never throws. */
    public void abortOn(Throwable thrown) {
        RdmaException why;
        try {
            why = Failures.ofThrown(peer, thrown);
        } catch (Throwable again) {
            why = NO_HEAP;
        }
        abort(why);
    }

    /** A subscriber has thrown, and so will never hear how it ends. Any thread. */
    public void abortForSubscriber(Throwable thrown) {
        if (poller.isCurrent() && isUsable()) {
            abortOn(thrown);
        } else if (!isUsable() || !poller.execute(() -> abortOn(thrown))) {
            Guard.report(thrown);
        }
    }

    @Override
    public void onHeapExhausted() {
        if (teardown != null) {
            teardown.proceed();
        } else {
            abort(NO_HEAP);
            wake();
        }
    }

    @Override
    public void onShutdown() {
        close("ended with its Rdma");
    }

    /** Has the backlogs drained, and the handler flushed, before the poller next posts. */
    public void wake() {
        changes++;
        flush.schedule();
    }

    /** Counts the calls of {@link #wake}, which follows whatever gives the link more to do. */
    public long changes() {
        return changes;
    }

    private void flush() {
        switch (state) {
            case OPEN, CONNECTING, CONNECTED -> post();
            case DRAINING -> {
                boolean more =
                        poller.lastEmptyingTurn() <= activeTurn && poller.turn() - activeTurn < MAX_DRAINING_TURNS;
                state = more ? State.DRAINING : State.STOPPING;
                wake();
            }
            case STOPPING -> {
                teardown = new Teardown(this, id, endpoint, requireNonNull(cause), queues, seats);
                state = State.TORN_DOWN;
                teardown.proceed();
            }
            default -> {}
        }
    }

    private void post() {
        try {
            backlogs.receives().drain();
            backlogs.control().drain();
            if (state == State.CONNECTED) {
                backlogs.ordered().drain();
                handler.onFlush();
            }
        } catch (Throwable e) {
            abortOn(e);
        }
    }

    /** Ends the link as its user wished. {@code how} completes the sentence "The connection to the peer ...". */
    public void close(String how) {
        endedWell |= cause == null;
        abort(Failures.ended(peer, how));
    }

    /** Disconnects, and fails every operation. Only the first cause counts. */
    public void abort(RdmaException why) {
        if (isStopping()) {
            return;
        }
        if (cause == null) {
            cause = why;
        }
        state = State.STOPPING;
        cancelDeadline();
        wake();
    }

    private boolean isStopping() {
        return state == State.STOPPING || state == State.TORN_DOWN;
    }

    /** Returns whether work may be posted: receives from when the queues exist, the rest once connected. */
    public boolean isUsable() {
        return cause == null;
    }

    public boolean isConnected() {
        return state == State.CONNECTED;
    }

    /** Counts the pieces of one-sided work that have succeeded. */
    public long oneSidedDone() {
        return oneSidedDone;
    }

    public boolean wasConnected() {
        return wasConnected;
    }

    /** Returns whether a listener has accepted or rejected this. */
    boolean wasAnswered() {
        return wasConnected || wasRejected;
    }

    /** Returns whether {@link #close} ended the link, and not a failure. */
    public boolean wasClosedByUser() {
        return endedWell;
    }

    /** Throws if the link has ended or is ending. Any thread. */
    public void checkAlive() {
        if (cause != null) {
            throw closedError(RdmaException.Outcome.NOT_PERFORMED);
        }
    }

    /** Returns the failure of an operation that the end of the link has caught. Any thread. */
    public RdmaException closedError(RdmaException.Outcome outcome) {
        return Failures.ofOperation(requireNonNull(cause), outcome);
    }

    public Backlogs backlogs() {
        return backlogs;
    }

    Set<Exposure> exposures() {
        return exposures;
    }

    public Queues queues() {
        return requireNonNull(queues);
    }

    public Poller poller() {
        return poller;
    }

    public Memories memories() {
        return station.memories();
    }

    public Settings settings() {
        return settings;
    }

    public Counters counters() {
        return counters;
    }

    public Transport transport() {
        return route.transport();
    }

    void setPeer(Address address) {
        peer = address;
    }

    public Address peer() {
        return peer;
    }
}
