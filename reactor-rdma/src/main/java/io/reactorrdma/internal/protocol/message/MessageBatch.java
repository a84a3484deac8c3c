package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.ArrayAccess;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import io.reactorrdma.internal.transport.Operation;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Encoded messages of one stream that wait together, as MESSAGE frames. The stream's thread adds to it until the loop
 * has caught up and seals it. Once it has ended well it is used again.
 */
@SuppressWarnings("ByteBufferBackingArray") // it allocates its frames whole
final class MessageBatch extends Operation {
    private static final long SEALED = Long.MIN_VALUE;
    private static final long ONE_MORE = 1L << Integer.SIZE;
    private static final int NOT_BEGUN = -1;

    private static final AtomicLongFieldUpdater<MessageBatch> TAIL =
            AtomicLongFieldUpdater.newUpdater(MessageBatch.class, "tail");

    private final OutboundMessageQueue outbound;
    private final MessageWriter writer;
    private final EncodedStream stream;

    /** Replaced only before it is submitted. */
    ByteBuffer frames = HeapBuffers.NOTHING;

    /** Where the frames end, above that how many there are, and {@link #SEALED}. */
    private volatile long tail;

    private byte[] array = {};
    /** Whether the thread that adds to it is the loop, which needs no atomic update. */
    private boolean isFilledOnLoop;

    private volatile boolean free;

    /** The first message may be too long for a frame's header. */
    private int firstLength;

    // The loop's.
    private long mark;
    private int head;
    private int sent;
    private int taken;
    private boolean lingers;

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
        array = frames.array();
        onThreadChanged();
        outbound.addPending(length);

        reuse();
        free = false;

        head = 0;
        sent = NOT_BEGUN;
        taken = 0;
        lingers = false;
        tail = ONE_MORE + Frames.HEADER + length;
        if (!outbound.context.loop().submit(this, Integer.MAX_VALUE)) {
            stop(CANCELLED);
        }
    }

    /** Adds the message whose body is behind the frames, unless it is sealed.  */
    boolean tryAdd(int length) {
        long before = tail;
        if (before < 0) {
            return false;
        }
        ArrayAccess.putInt(array, (int) before, Frames.header(Frames.MESSAGE, length));
        outbound.addPending(length, isFilledOnLoop);
        long after = before + ONE_MORE + Frames.HEADER + length;
        if (isFilledOnLoop) {
            TAIL.lazySet(this, after);
        } else if (!TAIL.compareAndSet(this, before, after)) {
            outbound.addPending(-length);
            return false;
        }
        return true;
    }

    /** From now on this thread adds to it. */
    void onThreadChanged() {
        isFilledOnLoop = outbound.context.inEventLoop();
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

        if ((lingers && isLast() && outbound.linger().lasts()) || !outbound.mayWrite(mark)) {
            return false;
        }
        int before = taken;
        long end = tail;
        if (!writeUpTo((int) end, (int) (end / ONE_MORE))) {
            return false;
        }
        boolean mayGrow = !isFilledOnLoop && isLast() && taken - before > 1;
        if (!mayGrow && TAIL.compareAndSet(this, end, end | SEALED)) {
            return true;
        }
        lingers = true;
        outbound.linger().begin();
        return false;
    }

    private boolean writeUpTo(int end, int total) {
        while (head < end) {
            int length = lengthAt(head);
            int before = head;
            int count = taken;
            if (sent == NOT_BEGUN && length < Frames.MAX_LENGTH) {
                head = writer.copyWhole(array, head, end, total - taken);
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

        if (error == null) {
            int count = taken;
            free = true;
            stream.onTaken(count);
            return;
        }
        int end = (int) TAIL.getAndSet(this, SEALED);
        for (; head < end; head += Frames.HEADER + lengthAt(head)) {
            outbound.addPending(-lengthAt(head));
        }
        if (error != CANCELLED) {
            stream.onLost(error);
        }
    }
}
