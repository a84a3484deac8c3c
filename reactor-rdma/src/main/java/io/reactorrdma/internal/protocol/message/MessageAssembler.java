package io.reactorrdma.internal.protocol.message;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.memory.ArrayAccess;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import io.reactorrdma.internal.protocol.flow.AssemblyBudget;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.flow.ReceiveWindow;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.Inbound;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.RmaMethod;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The peer's messages: emitted from the packet when they are wanted, copied out of it when they are not, and
 * put together when they come in fragments.
 */
public final class MessageAssembler implements Inbound.Listener<InboundMessage>, TagMatcher.Source {
    /** For a part this long, the peer is told before it is read that the window has room for the next. */
    private static final int RENEW_EARLY = MessageChannel.MAX_PACKET - 64;

    private final ChannelContext context;
    private final MessageChannel channel;
    private final Counters counters;
    private final CloseState closeState;
    private final ReceiveWindow window;
    private final int maxMessageSize;
    private final Inbound<InboundMessage> inbound;
    private final TagMatcher tags;
    private final AssemblyBudget room;
    private final OutboundMessageQueue outbound;

    /** Reused for every message that is emitted as it arrives. */
    private final InboundMessage current = new InboundMessage();

    /** The fragments so far, while a message is under way. */
    private final Fragments fragments = new Fragments();

    private boolean discarding;

    private boolean anyCame;

    public MessageAssembler(
            Channel transport,
            Settings settings,
            CloseState closeState,
            ReceiveWindow window,
            MemoryBudget budget,
            MemoryBudget.Account account,
            OutboundMessageQueue outbound,
            Inbound<InboundMessage> inbound) {
        context = transport.context();
        channel = transport.messages();
        counters = transport.counters();
        this.closeState = closeState;
        this.window = window;
        this.outbound = outbound;
        this.inbound = inbound;
        maxMessageSize = outbound.maxMessageSize();
        room = new AssemblyBudget(context, budget, account, this::onDemand);
        tags = new TagMatcher(context, window, settings.maxPendingOperations(), this);
        inbound.setListener(this);
    }

    public TagMatcher tags() {
        return tags;
    }

    /** Takes the MESSAGE frame at {@code from} and perhaps some that follow it, and returns where they end. */
    public int onMessages(ByteBuffer bytes, int from, int to) {
        checkBetweenMessages();
        int length = Frames.length(bytes.getInt(from));
        if (length >= RENEW_EARLY) {
            return onLongMessage(bytes, from + Frames.HEADER, length, to);
        }
        if (!isLentFromScratch(length)) {
            return emitRun(bytes, from, to);
        }
        int size = Math.min(to - from, EventLoop.SCRATCH);
        return from + emitRun(context.loop().scratch().put(0, bytes, from, size), 0, size);
    }

    /** Always, since one read from a direct buffer makes the compiled code of a decoder slower for all. */
    private boolean isLentFromScratch(int length) {
        return length <= ArrayAccess.SHORT_MESSAGE && inbound.isBorrowing();
    }

    /** The hot path: a run of whole messages is accounted for once, and not one by one. */
    private int emitRun(ByteBuffer bytes, int from, int to) {
        InboundMessage message = current;
        message.setBuffer(bytes);
        anyCame = true;
        message.hasImmediate = false;
        message.tagged = false;
        byte[] array = ArrayAccess.arrayOf(bytes);
        int free = window.room();
        int count = 0;
        int cost = 0;
        int keptCost = 0;
        int index = from;
        while (to - index >= Frames.HEADER) {
            int header = array == null ? bytes.getInt(index) : ArrayAccess.getInt(array, index);
            int length = Frames.length(header);
            boolean startsAnother = length >= RENEW_EARLY || length > to - index - Frames.HEADER;
            if (Frames.type(header) != Frames.MESSAGE || (startsAnother && count > 0)) {
                break;
            }
            index += Frames.HEADER;
            count++;
            cost += length + Frames.MESSAGE_COST;
            require(
                    length <= to - index && length <= maxMessageSize && cost <= free,
                    "a message is cut short, or past our limit or our window");
            message.index = index;
            message.length = length;
            index += length;
            if (!inbound.tryEmit(message)) {
                message.cost = length + Frames.MESSAGE_COST;
                keptCost += message.cost;
                inbound.enqueue(message.keep());
            }
        }
        window.charge(cost);
        window.consume(cost - keptCost);
        counters.count(Verb.RECEIVE, RmaMethod.NATIVE, count, cost - (long) count * Frames.MESSAGE_COST);
        return index;
    }

    private int onLongMessage(ByteBuffer bytes, int index, int length, int to) {
        require(length <= to - index, "a message is cut short");
        begin(length, length);
        onFirstPart(bytes, index, length, 0);
        return index + length;
    }

    private void checkBetweenMessages() {
        require(
                !fragments.isUnderWay() && !closeState.hasPeerEnded(),
                "it sent a message after its END, or inside a message");
    }

    @SuppressWarnings("ByteBufferBackingArray") // an owned one was allocated here, whole
    private void deliver(ByteBuffer bytes, int index, boolean owned) {
        counters.count(Verb.RECEIVE, RmaMethod.NATIVE, current.length);
        boolean isCopied = !owned && isLentFromScratch(current.length);
        current.buffer = isCopied ? context.loop().scratch().put(0, bytes, index, current.length) : bytes;
        current.index = isCopied ? 0 : index;
        current.array = owned ? bytes.array() : null;
        if (current.tagged) {
            tags.onMessage(current.keep());
        } else if (inbound.tryEmit(current)) {
            onConsumed(current);
        } else {
            inbound.enqueue(current.keep());
        }
        current.array = null;
    }

    /** Takes a MESSAGE_START frame. */
    public void onStart(ByteBuffer bytes, int index, int length) {
        require(length >= Frames.START_HEADER, "a message's header is cut short");
        int here = length - Frames.START_HEADER;
        onHeader(bytes, index, here);
        onFirstPart(bytes, index + Frames.START_HEADER, here, 0);
    }

    /** A message begins, of which {@code here} bytes come with {@link #onFirstPart}. */
    public void onHeader(ByteBuffer bytes, int index, int here) {
        int length = bytes.getInt(index);
        int flags = bytes.getInt(index + Frames.START_FLAGS);
        require(
                (flags & ~(Frames.HAS_IMMEDIATE | Frames.HAS_TAG)) == 0,
                "a message uses a feature that we did not offer");
        begin(length, here);
        current.hasImmediate = (flags & Frames.HAS_IMMEDIATE) != 0;
        current.tagged = (flags & Frames.HAS_TAG) != 0;
        current.tag = bytes.getLong(index + Frames.START_TAG);
        current.immediate = bytes.getInt(index + Frames.START_IMMEDIATE);
    }

    private void begin(int length, int here) {
        checkBetweenMessages();
        require(length >= here && length <= maxMessageSize, "a message's length is out of range");
        current.length = length;
        current.cost = Frames.MESSAGE_COST + here;
        window.charge(current.cost);
        anyCame = true;
        discarding = false;
    }

    /** {@code stable} is how many bytes from {@code index} stay as they are for as long as {@link #isInPlace}. */
    public void onFirstPart(ByteBuffer bytes, int index, int here, int stable) {
        if (here >= RENEW_EARLY) {
            renewEarly();
        }
        if (here == current.length) {
            room.end();
            deliver(bytes, index, false);
            return;
        }
        if (current.length > window.size() && hasTaker()) {
            window.growTo((long) current.length + Frames.MESSAGE_COST);
        }
        if (current.length <= stable && !current.tagged && inbound.isBorrowing()) {
            fragments.beginInPlace(bytes, index);
        } else {
            fragments.begin();
        }
        append(bytes, index, here);
    }

    /** So that the peer writes the next message while this one is read. */
    private void renewEarly() {
        if (consumeIfWanted() && window.isDue() && channel.room(0) > 0) {
            channel.publishNow();
        }
    }

    /** Returns the length of the longest message that a decoder would be lent now. */
    public int lendsUpTo() {
        return inbound.isBorrowing() ? maxMessageSize : 0;
    }

    /** Returns whether part of a message is waiting where the peer wrote it. */
    public boolean isInPlace() {
        return fragments.isInPlace();
    }

    /** Copies such a part out. */
    public void moveToHeap() {
        if (fragments.isInPlace()) {
            grow(fragments.length());
        }
    }

    /** Counts what has come of the message as consumed if it has a taker, and returns whether it has. */
    private boolean consumeIfWanted() {
        boolean wanted = isWanted();
        if (wanted) {
            window.consume(current.cost);
            current.cost = 0;
        }
        return wanted;
    }

    public void onMore(ByteBuffer bytes, int index, int length) {
        require(
                fragments.isUnderWay() && length <= current.length - fragments.length(),
                "a fragment belongs to no message");
        window.charge(length);
        current.cost += length;
        append(bytes, index, length);
    }

    private void append(ByteBuffer bytes, int index, int length) {
        if (discarding) {
            fragments.skip(length);
            onDemand();
            if (fragments.length() == current.length) {
                fragments.end();
            }
            room.end();
            return;
        }
        if (!fragments.tryAdd(bytes, index, length)) {
            grow(fragments.length() + length);
            fragments.tryAdd(bytes, index, length);
        }
        if (fragments.length() < current.length) {
            onDemand();
            return;
        }
        if (fragments.isInPlace()) {
            renewEarly();
        }
        room.end();
        fragments.endWith(this::deliver);
        current.buffer = HeapBuffers.NOTHING;
    }

    /** Until there is demand no more than a window of the message can come, so no more is set aside for it. */
    private void grow(int needed) {
        boolean wanted = isWanted();
        int capacity = wanted || needed > window.size() ? current.length : Math.min(current.length, window.size());
        fragments.moveToHeap(capacity, wanted && !current.tagged && inbound.isBorrowing());
    }

    private boolean hasTaker() {
        return current.tagged
                ? tags.isAwaited(current.tag)
                : inbound.waiting() == 0 && inbound.demand() > 0 && !isBackedUp();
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

    /**
     * Such a stream has requested ahead, so its demand does not bound what a peer that takes no replies makes us hold.
     */
    private boolean isBackedUp() {
        return outbound.pendingBytes() > window.size() && inbound.feedsOutput();
    }

    /** Pauses or resumes the peer, and fails the tagged receives that can never end. */
    public void progress() {
        boolean backedUp = isBackedUp();
        room.progress(backedUp ? outbound.pendingBytes() : 0);
        // A fragment may have come while it was backed up only for an instant.
        if (window.setPaused(backedUp) || current.cost > 0) {
            onDemand();
        }
        if (window.wanted() > 0 && !backedUp && !room.isWaiting()) {
            tags.checkStuck();
        }
    }

    @Override
    public @Nullable InboundMessage arriving() {
        return fragments.isUnderWay() && current.tagged && !discarding ? current : null;
    }

    @Override
    public boolean hasSubscriber() {
        return inbound.hasSubscriber();
    }

    @Override
    public void discardArriving() {
        discarding = true;
        room.end();
        room.onGone(current.length);
        fragments.drop();
        onDemand();
    }

    public void onAbandon() {
        require(fragments.isUnderWay(), "it abandoned a message that it had not begun");
        fragments.end();
        room.end();
        onConsumed(current);
    }

    /** A stream that is {@code cut} may lack replies. */
    public void onEnd(boolean cut) {
        require(!fragments.isUnderWay(), "it sent END inside a message");
        RdmaException error = !cut
                ? null
                : new ConnectionClosedException(
                        "The peer at " + context.peer() + " was still working on our messages at the close timeout, so"
                                + " replies may be missing. Raise closeTimeout, or call"
                                + " shutdownOutput() and receive to the end first.",
                        RdmaException.Outcome.UNKNOWN,
                        null);
        inbound.end(error);
        tags.end(error);
    }

    public boolean hasReceived() {
        return anyCame;
    }

    /** Returns how many messages nobody has taken. */
    public int held() {
        return inbound.waiting() + tags.unmatchedCount();
    }

    /** Returns whether messages wait that the subscriber has requested; or, if it is {@code busy}, that it may. */
    public boolean isBeingConsumed(boolean busy) {
        int waiting = inbound.waiting();
        return (waiting > 0 && hasSubscriber() && (busy || inbound.demand() + waiting > 0))
                || (busy && tags.mayBeWanted());
    }

    public void onClosed(RdmaException cause) {
        room.close(fragments.isUnderWay() ? current.length : 0);
        fragments.end();
        current.buffer = HeapBuffers.NOTHING;
        inbound.end(cause);
        tags.end(cause);
    }

    @Override
    public void onConsumed(InboundMessage message) {
        room.onGone(message.length);
        window.consume(message.cost);
    }

    /** The fragments of a message that is wanted count as consumed, which lets one longer than the window through. */
    @Override
    public void onDemand() {
        if (fragments.isUnderWay()) {
            consumeIfWanted();
        }
    }
}
