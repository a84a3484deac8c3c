package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.flow.SendWindow;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.FileWindow;
import io.reactorrdma.internal.transport.Linger;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.RmaMethod;
import io.reactorrdma.internal.transport.StallCounter;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The messages that wait to be sent, and who may add to them. Event loop only, unless a method says otherwise. */
public final class OutboundMessageQueue {
    private static final int LONE_MESSAGES = 4;

    final ChannelContext context;

    final MessageChannel channel;
    private final Counters counters;
    private final MemoryManager memoryManager;
    final CloseState closeState;
    private final ControlQueue control;
    private final SendWindow window;
    final MessageWriter writer;
    private final TrySendLimiter tried;
    private final int maxMessageSize;
    private final boolean sendFollowsWrite;

    /** A message arrives after the bytes of those that were subscribed before it. */
    private final OperationQueue oneSided;

    private final OperationQueue messages;

    /** The publishers that are being sent. It is never drained: each ends itself. */
    private final OperationQueue streams;

    /** What other threads have added to the pending bytes. */
    private final AtomicLong pendingOffLoop = new AtomicLong();
    /** What the loop has. Either may be negative. Plain, so another thread's reading may lag a little. */
    private long pendingOnLoop;
    /** Whether an encoder is writing into the open packet. */
    private boolean isEncoding;

    /** For a stream of bytes, whose reader may pause for as long as it likes. */
    boolean expectsStalls;

    private @Nullable Linger linger;

    private int writtenCount;
    private long writtenBytes;

    public OutboundMessageQueue(
            Channel transport,
            MemoryManager memoryManager,
            CloseState closeState,
            ControlQueue control,
            SendWindow window,
            OutboundWriteRing ring,
            OperationQueue oneSided,
            Limits limits) {
        context = transport.context();
        channel = transport.messages();
        counters = transport.counters();
        this.memoryManager = memoryManager;
        this.closeState = closeState;
        this.control = control;
        this.window = window;
        this.oneSided = oneSided;
        maxMessageSize = limits.maxMessageSize;
        tried = new TrySendLimiter(limits.account, window.limit());
        sendFollowsWrite = transport.remoteMemory().capabilities().has(Feature.SEND_AFTER_WRITE);
        messages = transport.operations().newQueue();
        streams = transport.operations().newQueue();
        StallCounter stall =
                new StallCounter(context, counters, Counters.Credit.WINDOW, () -> !isAllWritten(), this::warnOfStall);
        writer = new MessageWriter(channel, control, window, ring, stall, new FileWindow(context), maxMessageSize);
    }

    /** What bounds one message, and what those of {@code trySend} are charged to. */
    public record Limits(int maxMessageSize, MemoryBudget.Account account) {}

    private void warnOfStall() {
        if (expectsStalls) {
            return;
        }
        StallCounter.warn(
                context,
                "A message",
                "make room. It is not receiving, or has used up its memoryBudget. If it replies to what it gets,"
                        + " subscribe to receive() here before you send.");
    }

    /** Any thread. */
    public long pendingBytes() {
        return Math.max(0, pendingOnLoop + pendingOffLoop.get());
    }

    /** Any thread. */
    public int maxMessageSize() {
        return maxMessageSize;
    }

    /** Returns the size of the send window, as a hint. Any thread. */
    public int windowSize() {
        return window.size();
    }

    /** Any thread. */
    public void checkOpen() {
        closeState.checkTakesMessages();
    }

    /** Any thread. */
    void checkLength(Message message) {
        if (message.length() > maxMessageSize) {
            throw tooLong(message.length(), maxMessageSize);
        }
    }

    static LimitException tooLong(long length, int limit) {
        return new LimitException("A message of " + length + " bytes is over this connection's limit of " + limit
                + ". Raise maxMessageSize on both ends, or send it in parts.");
    }

    /** Returns a message that may wait: a short slice is copied now, since its sender may refill it. Any thread. */
    public Message detach(Message message) {
        if (message.slice().isEmpty() || message.length() > channel.longestCopied()) {
            return message;
        }
        RegionSlice slice = memoryManager.sliceOf(message.slice().get());
        if (slice.isOfReadOnlyFile()) {
            return message;
        }
        slice.checkCopy(0, message.length(), false);
        Message copy = Message.wrap(message.asByteArray());
        copy = message.tag().isPresent() ? copy.withTag(message.tag().getAsLong()) : copy;
        return message.immediate().isPresent()
                ? copy.withImmediate(message.immediate().getAsInt())
                : copy;
    }

    /** Counts a message as pending until {@link #release}, and returns its slice, pinned, if it has one. Any thread. */
    @Nullable
    RegionSlice hold(Message message) {
        RegionSlice slice = pin(message);
        addPending(message.length());
        return slice;
    }

    /** Checks a message, and returns its slice, pinned, if it has one. Any thread. */
    public @Nullable RegionSlice pin(Message message) {
        checkLength(message);
        RegionSlice slice = message.slice().isPresent()
                ? memoryManager.sliceOf(message.slice().get())
                : null;
        if (slice != null) {
            slice.pin();
        }
        return slice;
    }

    /** Any thread. */
    void addPending(int bytes) {
        addPending(bytes, context.inEventLoop());
    }

    void addPending(int bytes, boolean onLoop) {
        if (onLoop) {
            pendingOnLoop += bytes;
        } else {
            pendingOffLoop.addAndGet(bytes);
        }
    }

    void release(Message message) {
        addPending(-message.length());
    }

    /** Counts a message of {@code trySend} until {@link #endTry}, and returns whether it may be sent. Any thread. */
    boolean beginTry(Message message) {
        // Counted before the check: the loop shuts before it looks at the count, so one of us sees the other.
        return tried.add(costOf(message), pendingBytes()) && closeState.takesMessages() && context.isUsable();
    }

    /** Any thread. */
    void endTry(Message message) {
        if (tried.remove(costOf(message)) && !closeState.takesMessages()) {
            context.execute(() -> {}); // A close waits for this, which another thread may have done.
        }
    }

    private static long costOf(Message message) {
        return (long) message.length() + Frames.MESSAGE_COST;
    }

    /**
     * Queues a send, and returns the mark of the one-sided operations that it must follow.
     *
     * @param admitted whether its sender has passed the checks and limits in its own way
     */
    long add(Operation send, boolean admitted) {
        if (admitted) {
            messages.append(send);
        } else {
            checkOpen();
            messages.admit(send);
        }
        return mark();
    }

    /** Returns the mark of the one-sided operations that what is queued now must follow. */
    public long mark() {
        return oneSided.mark();
    }

    public void addStream(Operation stream) {
        checkOpen();
        streams.admit(stream);
    }

    /** Returns whether all that goes ahead of a message with this mark has gone. */
    public boolean mayWrite(long mark) {
        return control.drain() && follows(mark);
    }

    private boolean follows(long mark) {
        return sendFollowsWrite ? oneSided.hasPosted(mark) : oneSided.hasEnded(mark);
    }

    /** See {@link MessageWriter#writeNext}. */
    int writeNext(Operation send, Message message, @Nullable RegionSlice slice, int sent) {
        return writer.writeNext(send, message, slice, sent);
    }

    Linger linger() {
        if (linger == null) {
            linger = new Linger(context);
        }
        return linger;
    }

    /** Takes back the message that is partly sent. */
    void abandon() {
        control.add(Frames.MESSAGE_ABANDON, 0);
    }

    void count(Message message, @Nullable Throwable error) {
        if (error == null) {
            counters.count(Verb.SEND, RmaMethod.NATIVE, message.length());
        } else {
            counters.countError(Verb.SEND);
        }
    }

    /** Writes a heap message straight into the open packet, if nothing waits ahead of it and it fits whole. */
    public boolean tryWrite(Message message) {
        boolean written = isClear() && message.slice().isEmpty() && writer.writeWhole(message, null);
        if (written) {
            countWritten(1, message.length());
        }
        return written;
    }

    /** The same for the body of a frame, unless so many have gone in this round that a batch would be cheaper. */
    boolean tryWrite(ByteBuffer frame, int length) {
        boolean written = writtenCount < LONE_MESSAGES && isClear() && writer.roomForWhole(length) >= 0;
        if (written) {
            channel.bytes().put(writer.endWhole(length), frame, Frames.HEADER, length);
            countWritten(1, length);
        }
        return written;
    }

    private boolean isClear() {
        return messages.isAllPosted()
                && control.isEmpty()
                && follows(Long.MAX_VALUE)
                && context.isConnected()
                && !isEncoding;
    }

    /**
     * Like {@link MessageWriter#roomForWhole}, if nothing waits ahead. Unless that is -1, {@link #endInPlace} follows.
     */
    int beginInPlace(int length) {
        int room = isClear() ? writer.roomForWhole(length) : -1;
        isEncoding |= room >= 0;
        return room;
    }

    /** Claims a message of this length, or none for -1. */
    void endInPlace(int length) {
        isEncoding = false;
        if (length >= 0) {
            writer.endWhole(length);
            countWritten(1, length);
        }
    }

    void countWritten(int count, int bytes) {
        writtenCount += count;
        writtenBytes += bytes;
    }

    /** Brings the counters up to date with the messages that had no operation of their own. */
    public void updateCounters() {
        if (writtenCount > 0) {
            counters.count(Verb.SEND, RmaMethod.NATIVE, writtenCount, writtenBytes);
            writtenCount = 0;
            writtenBytes = 0;
        }
    }

    public void progress() {
        messages.drain();
    }

    /** Sends the messages that have credit, which an operation that was subscribed after them may not pass. */
    public void sendWhatCanGo() {
        if (linger != null) {
            linger.cutShort();
        }
        messages.drain();
        channel.publish();
    }

    /** Returns a copy of the sends that have something left to write. */
    public List<Operation> unwritten() {
        return messages.unposted();
    }

    /** Returns whether no queued message has anything left to write. */
    public boolean isAllWritten() {
        return messages.isAllPosted();
    }

    /** Returns whether every message that was accepted is in a packet. */
    public boolean isDrained() {
        return messages.isAllPosted() && streams.isEmpty() && tried.isEmpty();
    }

    /** Returns whether every queued send has ended. */
    public boolean isIdle() {
        return messages.isEmpty();
    }
}
