package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import io.reactorrdma.internal.transport.Operation;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Encoded messages of one stream that wait together, as MESSAGE frames. The stream's thread adds to it until the loop
 * has caught up and seals it. Once it has ended well it is used again.
 */
final class MessageBatch extends Operation {
    private static final int SEALED = Integer.MIN_VALUE;
    private static final int NOT_BEGUN = -1;

    /** A publisher may need a request to find that it has no more, so that is not held back for long. */
    private static final Duration PATIENCE = Duration.ofMillis(20);

    private static final AtomicIntegerFieldUpdater<MessageBatch> TAIL =
            AtomicIntegerFieldUpdater.newUpdater(MessageBatch.class, "tail");

    private final OutboundMessageQueue outbound;
    private final MessageWriter writer;
    private final EncodedStream stream;

    /** Replaced only before it is submitted. */
    ByteBuffer frames = HeapBuffers.NOTHING;

    /** Where the frames end, and {@link #SEALED}. */
    private volatile int tail;

    private volatile boolean free;

    /** The first message may be too long for a frame's header. */
    private int firstLength;

    /** Of one with no message: the length of the message that it waits for room for. */
    private int awaited;

    // The loop's.
    private long mark;
    private int head;
    private int sent;
    private int taken;
    private @Nullable ScheduledTask patience;

    MessageBatch(OutboundMessageQueue outbound, EncodedStream stream) {
        this.outbound = outbound;
        this.stream = stream;
        writer = outbound.writer;
    }

    boolean isFree() {
        return free;
    }

    /** Hands it to the loop with its first message, whose body is in place. */
    void submit(int length) {
        frames.putInt(0, Frames.header(Frames.MESSAGE, Math.min(length, Frames.MAX_LENGTH)));
        firstLength = length;
        submit(Frames.HEADER + length, 0);
    }

    /**
     * Hands it to the loop with no message. It counts as one, which is taken when one of this length could begin, or
     * soon.
     */
    void submitToAwait(int length) {
        submit(SEALED, length);
    }

    private void submit(int end, int toAwait) {
        reuse();
        free = false;
        awaited = toAwait;
        head = 0;
        sent = NOT_BEGUN;
        taken = toAwait > 0 ? 1 : 0;
        tail = end;
        if (!outbound.context.loop().submit(this, Integer.MAX_VALUE)) {
            stop(CANCELLED);
        }
    }

    /** Adds the message whose body is behind the frames that end at {@code end}, unless it is sealed. */
    boolean tryAdd(int end, int length) {
        frames.putInt(end, Frames.header(Frames.MESSAGE, length));
        return TAIL.compareAndSet(this, end, end + Frames.HEADER + length);
    }

    boolean isSealed() {
        return tail < 0;
    }

    @Override
    protected void run() {
        try {
            mark = outbound.add(this, true);
        } catch (RdmaException e) {
            stop(e);
        }
    }

    boolean belongsTo(EncodedStream other) {
        return stream == other;
    }

    @Override
    protected boolean advance() {
        if (stream.isOver()) {
            stop(CANCELLED);
            return true;
        }
        if (awaited > 0) {
            return !mustAwait();
        }
        if (!outbound.mayWrite(mark)) {
            return false;
        }
        for (int end = tail; writeUpTo(end); end = tail) {
            if (TAIL.compareAndSet(this, end, end | SEALED)) {
                return true;
            }
        }
        return false;
    }

    private boolean mustAwait() {
        boolean must = isLast() && !stream.hasSourceEnded() && !writer.couldBegin(awaited);
        if (must && patience == null) {
            patience = outbound.context.schedule(PATIENCE, () -> stop(null));
        }
        return must;
    }

    private boolean writeUpTo(int end) {
        while (head < end) {
            int length = lengthAt(head);
            int before = head;
            int count = taken;
            if (sent == NOT_BEGUN && length < Frames.MAX_LENGTH) {
                head = writer.copyWhole(frames, head, end);
                taken += writer.copiedCount();
            }
            if (head == before && !writeFragments(length)) {
                return false;
            }
            int bytes = head - before - (taken - count) * Frames.HEADER;
            outbound.addPending(-bytes);
            outbound.countWritten(taken - count, bytes);
            stream.onBegun();
        }
        return true;
    }

    private int lengthAt(int index) {
        return index == 0 ? firstLength : Frames.length(frames.getInt(index));
    }

    /** Returns whether all of the message at the head has gone. */
    private boolean writeFragments(int length) {
        do {
            int part = writer.writeNext(frames, head + Frames.HEADER, length, sent == NOT_BEGUN, Math.max(0, sent));
            if (part == MessageWriter.BLOCKED) {
                return false;
            }
            sent = Math.max(0, sent) + part;
            stream.onBegun();
        } while (sent < length);
        sent = NOT_BEGUN;
        head += Frames.HEADER + length;
        taken++;
        return true;
    }

    @Override
    protected void onStopped() {
        if (sent != NOT_BEGUN) {
            outbound.abandon();
        }
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // a sentinel
    protected void onEnd(@Nullable Throwable error) {
        if (patience != null) {
            patience.cancel();
            patience = null;
        }
        if (error == null) {
            int count = taken;
            free = true;
            stream.onTaken(count);
            return;
        }
        int end = TAIL.getAndSet(this, SEALED) & ~SEALED;
        for (; head < end; head += Frames.HEADER + lengthAt(head)) {
            outbound.addPending(-lengthAt(head));
        }
        if (error != CANCELLED) {
            stream.onLost(error);
        }
    }
}
