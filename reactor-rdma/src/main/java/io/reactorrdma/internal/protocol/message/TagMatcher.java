package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.flow.ReceiveWindow;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.UserOperation;
import java.util.Comparator;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Matches tagged messages with receives, the oldest of each first. Unmatched messages keep their part of the window.
 * Event loop only, but for what is under this lock: a cancel gives a message back on its own thread, and what is left
 * when the loop has ended can still be taken.
 */
public final class TagMatcher {
    /** The assembler, which has the message that is still arriving. */
    interface Source {
        /** Returns that message, if it has a tag and is still wanted. */
        @Nullable
        InboundMessage arriving();

        void discardArriving();

        /** Returns whether anybody takes the messages that have no tag. */
        boolean hasSubscriber();

        void onConsumed(InboundMessage message);

        void onDemand();
    }

    private final ChannelContext context;
    private final int maxWaiting;
    private final ReceiveWindow window;
    private final Source source;
    private final Set<InboundMessage> unmatched = new TreeSet<>(Comparator.comparingLong(message -> message.sequence));
    private final Set<Receive> waiting = new LinkedHashSet<>();
    private long held;
    private long lastSequence;
    private long activity;

    /** Messages that a receive has, and its subscriber has not. */
    private int unemitted;

    /** What cancels have given back, and the window has not heard of. */
    private long returned;

    private boolean anyReturned;
    private long lastTag;
    private long lastIgnore;
    private boolean ended;
    private @Nullable RdmaException cut;

    TagMatcher(ChannelContext context, ReceiveWindow window, int maxWaiting, Source source) {
        this.maxWaiting = maxWaiting;
        this.context = context;
        this.window = window;
        this.source = source;
    }

    private static boolean matches(long tag, long wanted, long ignore) {
        return ((tag ^ wanted) & ~ignore) == 0;
    }

    private @Nullable Receive receiveFor(long tag) {
        for (Receive receive : waiting) {
            if (matches(tag, receive.tag, receive.ignore) && !receive.isCancelled()) {
                return receive;
            }
        }
        return null;
    }

    boolean isAwaited(long tag) {
        return receiveFor(tag) != null;
    }

    /** Takes a whole message, which owns its bytes. */
    void onMessage(InboundMessage message) {
        takeInReturned();
        message.sequence = ++lastSequence;
        Receive receive = matchOrHold(message);
        if (receive != null) {
            receive.stop(null);
        }
    }

    private synchronized @Nullable Receive matchOrHold(InboundMessage message) {
        Receive receive = receiveFor(message.tag);
        if (receive != null) {
            source.onConsumed(message);
            receive.match(message);
        } else {
            // Its fragments counted as consumed for as long as a receive waited for it.
            int charged = message.cost;
            window.holdBack(hold(message) - charged);
        }
        return receive;
    }

    /** Returns what the message now costs, which is all of it. */
    private int hold(InboundMessage message) {
        message.cost = message.length + Frames.MESSAGE_COST;
        held += message.cost;
        unmatched.add(message);
        return message.cost;
    }

    /** Charges for what cancels have given back, and offers it to the receives that wait, before anything newer. */
    private void takeInReturned() {
        List<Receive> matched;
        synchronized (this) {
            if (!anyReturned) {
                return;
            }
            anyReturned = false;
            chargeReturned();
            matched = waiting.stream().filter(Receive::tryMatch).toList();
            matched.forEach(waiting::remove);
        }
        matched.forEach(receive -> receive.stop(null));
    }

    private synchronized void chargeReturned() {
        window.holdBack(returned);
        returned = 0;
    }

    /** Returns a number that grows whenever a receive takes or emits a message. */
    public synchronized long activity() {
        return activity;
    }

    /** Returns whether a message waits for a subscriber's demand, or for the last receive to be repeated. */
    synchronized boolean mayBeWanted() {
        return unemitted > 0 || (activity > 0 && find(lastTag, lastIgnore, false) != null);
    }

    /** A receive has given its message to its subscriber. Any thread. */
    public synchronized void onEmitted() {
        activity++;
        unemitted--;
    }

    /** Fails the receives if the peer cannot send another byte until somebody takes a message that nobody wants. */
    void checkStuck() {
        if (waiting.isEmpty()) {
            return;
        }
        takeInReturned();
        long taken = source.hasSubscriber() ? Math.min(unmatchedCost(), window.unconsumed()) : window.unconsumed();
        if (window.wanted() > window.size() - taken && !window.borrow()) {
            List.copyOf(waiting)
                    .forEach(receive -> receive.stop(new LimitException("No message with this tag can arrive: " + taken
                            + " bytes of messages with other tags, or with none, fill the"
                            + " window. Receive or discard those, or raise "
                            + (window.isAtLimit() ? "receiveWindow." : "memoryBudget."))));
        }
    }

    synchronized int unmatchedCount() {
        return unmatched.size();
    }

    private synchronized long unmatchedCost() {
        InboundMessage arriving = source.arriving();
        return held + (arriving == null || isAwaited(arriving.tag) ? 0 : arriving.cost);
    }

    /** No more messages will come: because the peer has ended its stream, or for {@code cause}. */
    void end(@Nullable RdmaException cause) {
        if (!ended) {
            takeInReturned();
            ended = true;
            cut = cause;
        }
        List.copyOf(waiting).forEach(receive -> receive.stop(failure()));
    }

    private @Nullable RdmaException failure() {
        return cut == null
                ? null
                : new ConnectionClosedException(
                        String.valueOf(cut.getMessage()), RdmaException.Outcome.NOT_PERFORMED, cut);
    }

    private synchronized @Nullable InboundMessage find(long tag, long ignore, boolean takes) {
        for (Iterator<InboundMessage> all = unmatched.iterator(); all.hasNext(); ) {
            InboundMessage message = all.next();
            if (matches(message.tag, tag, ignore)) {
                if (takes) {
                    all.remove();
                    held -= message.cost;
                    if (!ended) {
                        chargeReturned(); // this may be one of them
                        source.onConsumed(message);
                    }
                }
                return message;
            }
        }
        return null;
    }

    private @Nullable InboundMessage findArriving(long tag, long ignore) {
        InboundMessage arriving = source.arriving();
        return arriving != null && matches(arriving.tag, tag, ignore) && !isAwaited(arriving.tag) ? arriving : null;
    }

    /** Any thread. */
    public UserOperation<Message> receive(long tag, long ignore) {
        return new Receive(tag, ignore);
    }

    /** Takes a message once the loop has ended, and returns null if the stream ended well without one. Any thread. */
    public @Nullable Message takeLeftOver(long tag, long ignore) {
        InboundMessage found = find(tag, ignore, true);
        RdmaException failure = failure();
        if (found == null && failure != null) {
            throw failure;
        }
        return found == null ? null : found.toMessage();
    }

    /** On the loop, or once that has ended. */
    public @Nullable Envelope peek(long tag, long ignore) {
        takeInReturned();
        InboundMessage whole = find(tag, ignore, false);
        InboundMessage found = whole != null ? whole : findArriving(tag, ignore);
        return found == null ? null : found.toEnvelope();
    }

    /** On the loop, or once that has ended. */
    public boolean discard(long tag, long ignore) {
        takeInReturned();
        if (find(tag, ignore, true) != null) {
            return true;
        }
        boolean arriving = findArriving(tag, ignore) != null;
        if (arriving) {
            source.discardArriving();
        }
        return arriving;
    }

    private final class Receive extends UserOperation<Message> {
        private final long tag;
        private final long ignore;
        private @Nullable InboundMessage found;

        Receive(long tag, long ignore) {
            this.tag = tag;
            this.ignore = ignore;
        }

        @Override
        protected ChannelContext context() {
            return context;
        }

        @Override
        protected void start() {
            takeInReturned();
            boolean matched = tryMatch();
            RdmaException failure = failure();
            if (!matched && failure != null) {
                throw failure;
            }
            if (matched || ended) {
                markStarted();
                stopSoon();
                return;
            }
            if (waiting.size() >= maxWaiting) {
                throw new LimitException(waiting.size() + " tagged receives wait already. Limit their concurrency, or"
                        + " raise maxPendingOperations.");
            }
            waiting.add(this);
            source.onDemand();
        }

        boolean tryMatch() {
            synchronized (TagMatcher.this) {
                InboundMessage message = isCancelled() ? null : find(tag, ignore, true);
                if (message != null) {
                    match(message);
                }
                return message != null;
            }
        }

        /** Under the lock, in which this was seen not to be cancelled. */
        void match(InboundMessage message) {
            found = message;
            activity++;
            unemitted++;
            lastTag = tag;
            lastIgnore = ignore;
        }

        @Override
        protected void release() {
            if (context.inEventLoop()) {
                waiting.remove(this);
            }
        }

        @Override
        protected @Nullable Message result() {
            synchronized (TagMatcher.this) {
                return found == null ? null : found.toMessage();
            }
        }

        @Override
        protected void onCancelling() {
            giveBack();
        }

        @Override
        protected void onDropped(Message dropped) {
            giveBack();
        }

        /** A cancel has crossed the message, which is back in its place before the cancel returns. */
        private void giveBack() {
            synchronized (TagMatcher.this) {
                if (found == null) {
                    return;
                }
                returned += hold(found);
                anyReturned = true;
                found = null;
                unemitted--;
            }
            context.execute(TagMatcher.this::takeInReturned);
        }
    }
}
