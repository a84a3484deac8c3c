package io.reactorrdma.internal.protocol;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.link.Backlog;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.wire.Frames;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The messages that wait to be sent, and who may add to them. */
final class Outbox {
    /** Below this, copying a slice costs less than a transfer of its own does. */
    private static final int GATHER_FROM = 2 << 10;

    /** The same where a transfer is a system call, which copies it anyway. */
    private static final int GATHER_INTO_SOCKET_FROM = 32 << 10;

    private final Link link;
    private final Transfers transfers;
    private final ControlQueue control;
    private final SendWindow window;
    private final Placing placing;
    private final Stall stall;
    private final int maxMessageSize;
    private final int longestWhole;
    private final int longestCopied;
    private final Backlog messages;
    private final Backlog streams;
    private final AtomicLong pendingBytes = new AtomicLong();

    private final TryAllowance tried;
    private volatile boolean shut;

    /** The link's count of changes when nothing was found waiting. */
    private long clearAt = -1;

    private int packedCount;
    private long packedBytes;

    Outbox(
            Link link,
            Transfers transfers,
            ControlQueue control,
            SendWindow window,
            MemoryBudget.Account account,
            int maxMessageSize) {
        this.link = link;
        this.transfers = transfers;
        this.control = control;
        this.window = window;
        tried = new TryAllowance(account, window.limit());
        placing = new Placing(link);

        this.maxMessageSize = maxMessageSize;
        longestWhole = Math.min(maxMessageSize, BufferPool.LARGE - Frames.HEADER);
        int abilities = link.queues().abilities();
        boolean socket =
                Abilities.has(abilities, Abilities.BUFFERS_SENDS) && !Abilities.has(abilities, Abilities.PINS_MEMORY);
        longestCopied = (socket ? GATHER_INTO_SOCKET_FROM : GATHER_FROM) - 1;

        messages = link.backlogs().add();
        streams = link.backlogs().add();
        stall = new Stall(link, Counters.Credit.WINDOW, () -> !messages().isAllPosted());
    }

    Link link() {
        return link;
    }

    Transfers transfers() {
        return transfers;
    }

    ControlQueue control() {
        return control;
    }

    SendWindow window() {
        return window;
    }

    Placing placing() {
        return placing;
    }

    Stall stall() {
        return stall;
    }

    Backlog messages() {
        return messages;
    }

    /** Returns the publishers being sent, which are never drained: each ends itself. */
    Backlog streams() {
        return streams;
    }

    AtomicLong pendingBytes() {
        return pendingBytes;
    }

    int maxMessageSize() {
        return maxMessageSize;
    }

    /** Any thread. */
    void check(Message message) {

        int length = message.length();
        if (length > maxMessageSize) {
            throw new LimitException("A message of " + length + " bytes is over this connection's limit of "
                    + maxMessageSize + ". Raise maxMessageSize on both ends, or send it in parts.");
        }
    }

    /** Returns whether a slice of this length is sent from where it is. */
    boolean gathers(int length) {
        return length > longestCopied && !Abilities.has(link.queues().abilities(), Abilities.ONE_SEGMENT);
    }

    /** Returns a message that may wait: a short slice is copied now, since its sender may refill it. Any thread. */
    Message detach(Message message) {
        if (message.slice().isEmpty() || message.length() > longestCopied) {
            return message;
        }
        RegionSlice.of(message.slice().get(), link.memories()).checkCopy(0, message.length(), false);
        Message copy = Message.wrap(message.asByteArray());
        copy = message.tag().isPresent() ? copy.withTag(message.tag().getAsLong()) : copy;
        return message.immediate().isPresent()
                ? copy.withImmediate(message.immediate().getAsInt())
                : copy;
    }

    void checkOpen() {
        link.checkAlive();
        if (shut) {
            throw new ConnectionClosedException(
                    "The connection to " + link.peer() + " takes no more messages: one end has closed it, or we have"
                            + " shut our output.",
                    RdmaException.Outcome.NOT_PERFORMED,
                    null);
        }
    }

    /** Refuses new sends. */
    void shut() {
        shut = true;
        link.wake();
    }

    boolean isShut() {
        return shut;
    }

    /** Sends the messages that have credit, which an operation that was subscribed after them may not pass. */
    void sendWhatCanGo() {
        messages.drain();
        transfers.sendOpen();
    }

    /** Returns whether every message that was accepted is in a transfer. */
    boolean isDrained() {
        return messages.isAllPosted() && streams.isEmpty() && tried.isEmpty();
    }

    /** Packs a heap message straight into the open transfer, if nothing waits ahead of it and it fits whole. */
    boolean tryPack(Message message) {
        boolean packed =
                (link.changes() == clearAt || isClear()) && message.slice().isEmpty() && packWhole(message, null);
        if (packed) {
            packedCount++;
            packedBytes += message.length();
        }
        return packed;
    }

    private boolean isClear() {
        boolean clear = messages.isAllPosted()
                && control.isEmpty()
                && link.isUsable()
                && link.backlogs().sendFollows(Long.MAX_VALUE);
        clearAt = clear ? link.changes() : -1;
        return clear;
    }

    void countPacked() {
        if (packedCount > 0) {
            link.counters().count(Verb.SEND, Counters.Method.NATIVE, packedCount, packedBytes);
            packedCount = 0;
            packedBytes = 0;
        }
    }

    /**
     * Packs a message with no immediate and no tag as one frame, if it fits. {@code slice} is the message's, pinned.
     */
    boolean packWhole(Message message, @Nullable RegionSlice slice) {
        int length = message.length();
        int size = Frames.HEADER + length;
        if (message.immediate().isPresent()
                || message.tag().isPresent()
                || length > longestWhole
                || window.available() < length + Frames.MESSAGE_COST
                || transfers.room(size) < size) {
            return false;
        }
        copy(message, slice, 0, transfers.frame(Frames.MESSAGE, length), length);
        window.take(length + Frames.MESSAGE_COST);
        return true;
    }

    /** Copies part of a message into the open transfer. A pinned slice can be read even after it is closed. */
    void copy(Message message, @Nullable RegionSlice slice, int offset, int index, int length) {
        if (slice == null) {
            message.copyTo(offset, transfers.bytes(), index, length);
        } else {
            slice.memory().copyTo(slice.start() + offset, transfers.bytes(), index, length);
        }
    }

    /** Any thread. */
    boolean trySend(Message given) {
        check(given);
        Message message = detach(given);
        long cost = (long) message.length() + Frames.MESSAGE_COST;
        // Counted before the check: the poller shuts before it looks at the count, so one of us sees the other.
        if (!tried.add(cost, pendingBytes.get()) || shut || !link.isUsable()) {
            untry(cost);
            return false;
        }
        Send send = new Send(Send.NOBODY, this, message) {
            @Override
            protected void release() {
                super.release();
                untry(cost);
            }

            /** Nobody is there to hear, and a stream with a gap must not look whole. */
            @Override
            protected void onOutcome(@Nullable Throwable error) {
                super.onOutcome(error);
                if (error != null) {
                    link.abortOn(error);
                }
            }
        };
        try {
            send.prepare();
        } catch (RdmaException e) {
            untry(cost);
            throw e;
        }
        return send.submitAdmitted();
    }

    private void untry(long cost) {
        if (tried.remove(cost) && shut) {
            link.poller().execute(link::wake);
        }
    }
}
