package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes the messages of one stream. On the loop, with room at hand, one is encoded straight into the open packet; any
 * other into a {@link MessageBatch}. It belongs to whichever thread is emitting.
 */
public final class MessageEncoder<T> {
    private static final int FIRST_BATCH = 256;
    private static final int LARGEST_BATCH = 32 << 10;

    /** The stream's batches, oldest first, and the state of the newest. */
    private static final class Batches {
        final ArrayDeque<MessageBatch> submitted = new ArrayDeque<>();

        /** Where the frames of the newest end. */
        int end;
    }

    private final OutboundMessageQueue outbound;
    private final ChannelContext context;

    private final BiConsumer<? super T, ? super MessageOutput> encoder;
    private final EncodedStream stream;
    private final DefaultMessageOutput output;

    /** Weak, so that a stream which has fallen idle keeps no buffers. */
    private WeakReference<@Nullable Batches> batches = new WeakReference<>(null);

    /** The batch that the message under way is the first of, if any. */
    private @Nullable MessageBatch fresh;

    private boolean isEncoding;
    private int batchSize = FIRST_BATCH;

    /** A message is most likely as long as the last. */
    private int lastLength;

    public MessageEncoder(
            OutboundMessageQueue outbound, BiConsumer<? super T, ? super MessageOutput> encoder, EncodedStream stream) {
        this.outbound = outbound;
        this.encoder = encoder;
        this.stream = stream;
        context = outbound.context;

        output = new DefaultMessageOutput(outbound.maxMessageSize(), this::freshBuffer);
    }

    /** Returns the length of the message. {@code mayGoNow} is for a stream that has been admitted, on its loop. */
    public int encode(T value, boolean mayGoNow) {
        if (isEncoding) {
            throw new InvalidStateException(
                    "An encoder has emitted into its own stream. Emit that value after the encoder has returned.");
        }
        int room = mayGoNow ? outbound.beginInPlace(lastLength) : -1;
        if (room < 0) {
            encodeToWait(value);
        } else if (encodeInPlace(value, room)) {
            stream.onBegun();
        } else {
            submitFresh();
        }
        lastLength = output.length();
        output.forgetArrayOver(LARGEST_BATCH);
        return lastLength;
    }

    /** Returns false if the message has outgrown the packet, or must follow what its encoder has subscribed. */
    private boolean encodeInPlace(T value, int room) {
        MessageChannel channel = outbound.channel;
        output.lend(channel.bytes(), channel.claim(0) + Frames.HEADER, room);
        boolean written = false;
        try {
            context.setNewest(this);
            call(value);
            if (fresh == null && !context.isNewest(this)) {
                output.copyTo(freshBuffer(Frames.HEADER + output.length()));
            }
            written = fresh == null;
        } finally {
            outbound.endInPlace(written ? output.length() : -1);
        }
        return written;
    }

    private void call(T value) {
        isEncoding = true;
        try {
            encoder.accept(value, output);
        } finally {
            isEncoding = false;
            output.takeBack();
        }
    }

    private void encodeToWait(T value) {
        Batches all = batches();
        MessageBatch newest = all.submitted.peekLast();
        int room = newest == null ? -1 : newest.frames.capacity() - all.end - Frames.HEADER;
        if (newest == null || room < lastLength || newest.isSealed() || !context.isNewest(this)) {
            if (newest != null && !newest.isSealed() && room < lastLength) {
                batchSize = Math.min(2 * batchSize, LARGEST_BATCH);
            }
            ByteBuffer buffer = freshBuffer(Frames.HEADER + lastLength);
            output.lend(buffer, Frames.HEADER, buffer.capacity() - Frames.HEADER);
            call(value);
            submitFresh();
            return;
        }
        output.lend(newest.frames, all.end + Frames.HEADER, Math.min(room, LARGEST_BATCH));
        call(value);
        if (fresh != null) {
            submitFresh();
            return;
        }
        int length = output.length();
        outbound.addPending(length);
        // The encoder may itself have subscribed to something.
        if (context.isNewest(this) && newest.tryAdd(all.end, length)) {
            all.end += Frames.HEADER + length;
            stream.onQueued();
        } else {
            outbound.addPending(-length);
            output.copyTo(freshBuffer(Frames.HEADER + length));
            submitFresh();
        }
    }

    private Batches batches() {
        Batches all = batches.get();
        if (all == null) {
            all = new Batches();
            batches = new WeakReference<>(all);
            batchSize = FIRST_BATCH;
        }
        return all;
    }

    private MessageBatch freshBatch() {
        if (fresh == null) {
            ArrayDeque<MessageBatch> submitted = batches().submitted;
            // Not the newest, which the message may be moving out of.
            fresh = submitted.size() > 1 && submitted.element().isFree()
                    ? submitted.remove()
                    : new MessageBatch(outbound, stream);
        }
        return fresh;
    }

    private ByteBuffer freshBuffer(int size) {
        MessageBatch batch = freshBatch();
        int capacity = Math.max(size, batchSize);
        if (batch.frames.capacity() < capacity) {
            batch.frames = HeapBuffers.allocate(capacity, "Send shorter messages", RdmaException.Outcome.NOT_PERFORMED);
        }
        return batch.frames;
    }

    private void submitFresh() {
        int length = output.length();
        outbound.addPending(length);
        takeFresh(Frames.HEADER + length).submit(length);
        if (!context.isNewest(this)) {
            context.setNewest(null); // Another stream's batch may be ahead of ours, and is no longer the newest either.
        }
    }

    private MessageBatch takeFresh(int end) {
        MessageBatch batch = freshBatch();
        fresh = null;
        Batches all = batches();
        all.submitted.add(batch);
        all.end = end;
        context.setNewest(this);
        stream.onQueued();
        return batch;
    }

    /**
     * On the loop, for messages so long that a second copy would be most of their cost: counts one as waiting until the
     * next could be encoded in place, and returns whether it does.
     */
    public boolean awaitRoom() {
        boolean awaits = lastLength > LARGEST_BATCH && lastLength <= outbound.writer.longestWhole;
        if (awaits) {
            takeFresh(0).submitToAwait(lastLength);
        }
        return awaits;
    }

    /** Returns whether an operation holds messages of this stream. */
    public boolean owns(Operation operation) {
        return operation instanceof MessageBatch batch && batch.belongsTo(stream);
    }
}
