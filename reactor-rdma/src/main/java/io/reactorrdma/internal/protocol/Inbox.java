package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.LentSlice;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.reactive.Outlet;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/**
 * The peer's messages: emitted from the receive buffer when they are wanted, copied out of it when they are not, and
 * put together when they come in fragments.
 */
final class Inbox implements Outlet.Feeder<Arrival>, Tags.Source {
    private static final int MAX_SPARE = 8 << 20;

    /** Each poller's array for putting together a message that will only be lent. */
    private static final ThreadLocal<ByteBuffer> SPARE = ThreadLocal.withInitial(() -> Heap.NOTHING);

    private final Link link;
    private final ReceiveWindow window;
    private final int maxMessageSize;
    private final Outlet<Arrival> outlet;
    private final Tags tags;
    private final AssemblyRoom room;
    private final Outbox outbox;

    /** Reused for every message that is emitted as it arrives. */
    private final Arrival current = new Arrival();

    /** The fragments so far, while a message is under way. */
    private @Nullable ByteBuffer assembly;

    private boolean assemblingInSpare;
    private boolean discarding;
    private int assembled;
    private boolean ended;
    private boolean anyCame;

    /** A subscriber's decoder, with the slice that it is lent. */
    private record Decoding<T>(Function<? super Slice, ? extends T> decoder, LentSlice slice)
            implements Function<Arrival, T> {
        @Override
        public T apply(Arrival arrival) {
            slice.lend(arrival.bytes(), arrival.index, arrival.length);
            try {
                return decoder.apply(slice);
            } finally {
                slice.takeBack();
            }
        }
    }

    Inbox(Link link, ReceiveWindow window, MemoryBudget.Account account, Outbox outbox) {
        this.link = link;
        this.window = window;
        this.outbox = outbox;
        maxMessageSize = outbox.maxMessageSize();
        room = new AssemblyRoom(link, account, this::onDemand);
        outlet = new Outlet<>(link.poller(), "receive()", this);
        tags = new Tags(link, window, this);
    }

    Tags tags() {
        return tags;
    }

    Flux<Message> messages() {
        return outlet.flux(() -> Arrival::toMessage);
    }

    <T> Flux<T> decoded(Function<? super Slice, ? extends T> decoder) {
        return outlet.flux(() -> new Decoding<T>(decoder, new LentSlice()));
    }

    /** The hot path: a run of whole messages is accounted for once, and not one by one. */
    int onMessages(ByteBuffer bytes, int from, int to) {
        checkBetweenMessages();
        Arrival arrival = current;
        arrival.buffer = bytes;
        anyCame = true;
        arrival.hasImmediate = false;
        arrival.tagged = false;
        int free = window.room();
        int count = 0;
        int cost = 0;
        int keptCost = 0;
        int index = from;
        while (to - index >= Frames.HEADER) {
            int header = bytes.getInt(index);
            int length = Frames.length(header);
            if (Frames.type(header) != Frames.MESSAGE) {
                break;
            }
            index += Frames.HEADER;
            count++;
            cost += length + Frames.MESSAGE_COST;
            Frames.require(
                    length <= to - index && length <= maxMessageSize && cost <= free,
                    "a message is cut short, or past our limit or our window");
            arrival.index = index;
            arrival.length = length;
            index += length;
            if (!outlet.tryEmit(arrival)) {
                arrival.cost = length + Frames.MESSAGE_COST;
                keptCost += arrival.cost;
                outlet.enqueue(arrival.keep());
            }
        }
        window.charge(cost);
        window.consume(cost - keptCost);
        link.counters().count(Verb.RECEIVE, Counters.Method.NATIVE, count, cost - (long) count * Frames.MESSAGE_COST);
        return index;
    }

    private void checkBetweenMessages() {
        Frames.require(assembly == null && !ended, "it sent a message or an END after its END, or inside a message");
    }

    @SuppressWarnings("ByteBufferBackingArray") // an owned one was allocated here, whole
    private void deliver(ByteBuffer bytes, int index, boolean owned) {
        link.counters().count(Verb.RECEIVE, Counters.Method.NATIVE, current.length);
        current.buffer = bytes;
        current.index = index;
        current.array = owned ? bytes.array() : null;
        if (current.tagged) {
            tags.onMessage(current.keep());
        } else if (outlet.tryEmit(current)) {
            onConsumed(current);
        } else {
            outlet.enqueue(current.keep());
        }
        current.array = null;
    }

    /** A message begins, of which {@code here} bytes come with {@link #onFirstPart}. */
    void onHeader(ByteBuffer bytes, int index, int here) {
        int length = bytes.getInt(index);
        int flags = bytes.getInt(index + Frames.START_FLAGS);
        Frames.require(
                (flags & ~(Frames.HAS_IMMEDIATE | Frames.HAS_TAG)) == 0,
                "a message uses a feature that we did not offer");
        checkBetweenMessages();
        Frames.require(length >= here && length <= maxMessageSize, "a message's length is out of range");
        current.length = length;
        current.cost = Frames.MESSAGE_COST + here;
        window.charge(current.cost);
        anyCame = true;
        current.hasImmediate = (flags & Frames.HAS_IMMEDIATE) != 0;
        current.tagged = (flags & Frames.HAS_TAG) != 0;
        current.tag = bytes.getLong(index + Frames.START_TAG);
        discarding = false;
        current.immediate = bytes.getInt(index + Frames.START_IMMEDIATE);
    }

    void onFirstPart(ByteBuffer bytes, int index, int here) {
        if (here == current.length) {
            deliver(bytes, index, false);
            return;
        }
        if (current.length > window.size() && hasTaker()) {
            window.growTo((long) current.length + Frames.MESSAGE_COST);
        }
        assembled = 0;
        assembly = Heap.NOTHING;
        append(bytes, index, here);
    }

    /** Counts what has come of the message as consumed if it has a taker, and returns whether it has. */
    boolean consumeIfWanted() {
        boolean wanted = isWanted();
        if (wanted) {
            renew(current.cost);
            current.cost = 0;
        }
        return wanted;
    }

    void onMore(ByteBuffer bytes, int index, int length) {
        Frames.require(assembly != null && length <= current.length - assembled, "a fragment belongs to no message");
        window.charge(length);
        current.cost += length;
        append(bytes, index, length);
    }

    private void append(ByteBuffer bytes, int index, int length) {
        if (discarding) {
            assembled += length;
            onDemand();
            assembly = assembled < current.length ? assembly : null;
            room.end();
            return;
        }
        ByteBuffer target = requireNonNull(assembly);
        if (length > target.capacity() - assembled) {
            target = grow(target, assembled + length);
            assembly = target;
        }
        target.put(assembled, bytes, index, length);
        assembled += length;
        if (assembled < current.length) {
            onDemand();
            return;
        }
        assembly = null;
        room.end();
        deliver(target, 0, !assemblingInSpare);
        current.buffer = Heap.NOTHING;
        if (assemblingInSpare) {
            SPARE.set(target);
        }
    }

    /** Until there is demand no more than a window of the message can come, so no more is set aside for it. */
    private ByteBuffer grow(ByteBuffer sofar, int needed) {
        boolean wanted = isWanted();
        int capacity = wanted || needed > window.size() ? current.length : Math.min(current.length, window.size());
        assemblingInSpare = wanted && !current.tagged && capacity <= MAX_SPARE && outlet.mapper() instanceof Decoding;
        ByteBuffer larger = assemblingInSpare ? SPARE.get() : Heap.NOTHING;
        if (assemblingInSpare) {
            SPARE.remove();
        }
        if (larger.capacity() < capacity) {
            larger = Heap.allocate(capacity, "Lower maxMessageSize", RdmaException.Outcome.UNKNOWN);
        }
        return larger.put(0, sofar, 0, assembled);
    }

    private boolean hasTaker() {
        return current.tagged ? tags.isAwaited(current.tag) : outlet.isReady() && !isBackedUp();
    }

    /** Returns whether the message that is under way has a taker, and room to be put together in. */
    private boolean isWanted() {
        if (discarding) {
            return true;
        }
        boolean hasTaker = hasTaker();
        if (hasTaker && current.length > window.size()) {
            return room.admits(current.length);
        }
        room.stepAside();
        return hasTaker;
    }

    /** Returns whether {@code receive()} is part of a stream that this connection sends. */
    boolean feedsOutput() {
        return outlet.context().hasKey(outbox);
    }

    /**
     * Such a stream has requested ahead, so its demand does not bound what a peer that takes no replies makes us hold.
     */
    private boolean isBackedUp() {
        return outbox.pendingBytes().get() > window.size() && feedsOutput();
    }

    /** Pauses or resumes the peer, and fails the tagged receives that can never end. */
    void onFlush() {
        boolean backedUp = isBackedUp();
        room.onFlush(backedUp ? outbox.pendingBytes().get() : 0);
        if (window.setPaused(backedUp)) {
            onDemand();
        }
        if (window.wanted() > 0 && !backedUp && !room.isWaiting()) {
            tags.checkStuck();
        }
    }

    @Override
    public @Nullable Arrival arriving() {
        return assembly != null && current.tagged && !discarding ? current : null;
    }

    @Override
    public boolean hasSubscriber() {
        return outlet.mapper() != null;
    }

    @Override
    public void discardArriving() {
        discarding = true;
        room.end();
        room.onGone(current.length);
        assembly = Heap.NOTHING;
        onDemand();
    }

    void onAbandon() {
        Frames.require(assembly != null, "it abandoned a message that it had not begun");
        assembly = null;
        room.end();
        onConsumed(current);
    }

    /** A stream that is {@code cut} may lack replies. */
    void onEnd(boolean cut) {
        checkBetweenMessages();
        ended = true;
        RdmaException error = !cut
                ? null
                : new ConnectionClosedException(
                        "The peer at " + link.peer() + " was still working on our messages at the close timeout, so"
                                + " replies may be missing. Raise closeTimeout, or call"
                                + " shutdownOutput() and receive to the end first.",
                        RdmaException.Outcome.UNKNOWN,
                        null);
        outlet.end(error);
        tags.end(error);
    }

    boolean hasReceived() {
        return anyCame;
    }

    Outlet<?> outlet() {
        return outlet;
    }

    /** Returns how many messages nobody has taken. */
    int held() {
        return outlet.waiting() + tags.unmatchedCount();
    }

    /** Returns whether messages wait that the subscriber has requested; or, if it is {@code busy}, that it may. */
    boolean isBeingConsumed(boolean busy) {
        int waiting = outlet.waiting();
        return (waiting > 0 && hasSubscriber() && (busy || outlet.demand() + waiting > 0))
                || (busy && tags.mayBeWanted());
    }

    /** Returns whether the peer has ended its stream. */
    boolean isWhole() {
        return ended;
    }

    void onClosed(RdmaException cause) {
        room.close(assembly == null ? 0 : current.length);
        assembly = null;
        outlet.end(cause);
        tags.end(cause);
    }

    @Override
    public void onConsumed(Arrival arrival) {
        room.onGone(arrival.length);
        renew(arrival.cost);
    }

    private void renew(int cost) {
        window.consume(cost);
        if (window.isDue()) {
            link.wake();
        }
    }

    /** The fragments of a message that is wanted count as consumed, which lets one longer than the window through. */
    @Override
    public void onDemand() {
        if (assembly != null) {
            consumeIfWanted();
        }
        if (window.wanted() > 0 && !hasSubscriber()) {
            link.wake(); // to see whether the tagged receives are stuck
        }
    }

    @Override
    public void onSubscriberThrew(Throwable thrown) {
        link.abortForSubscriber(thrown);
    }
}
