package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.ArrayAccess;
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
 * Makes the messages of one stream. A long one is encoded straight into the open packet, on the loop and with room at
 * hand. Any other is encoded into a {@link MessageBatch}, and a lone one is copied from there at once. It belongs to
 * whichever thread is emitting.
 */
public final class MessageEncoder<T> {
    private static final int FIRST_BATCH = 256;
    private static final int LARGEST_BATCH = 32 << 10;

    private final OutboundMessageQueue outbound;
    private final ChannelContext context;
    private final BiConsumer<? super T, ? super MessageOutput> encoder;
    private final EncodedStream stream;
    private final DefaultMessageOutput output;
    /** The batches, oldest first. Weak, so that a stream which has fallen idle keeps only one small buffer. */
    private WeakReference<@Nullable ArrayDeque<MessageBatch>> submitted = new WeakReference<>(null);
    /** The newest batch, while the output is at its end. */
    private @Nullable MessageBatch open;

    /** The batch that the message under way is the first of, if any. */
    private @Nullable MessageBatch fresh;

    private @Nullable AwaitRoomOperation awaiting;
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

    /** Returns the length of the message. */
    public int encode(T value) {
        if (output.isLent()) {
            throw new InvalidStateException(
                    "An encoder has emitted into its own stream. Emit that value after the encoder has returned.");
        }
        MessageBatch batch = open;
        if (batch != null && !batch.isSealed() && output.hasRoomForNext(lastLength)) {
            append(batch, value);
        } else {
            encodeFirst(value);
        }
        lastLength = output.length();
        return lastLength;
    }

    private void append(MessageBatch batch, T value) {
        if (!output.lendNext()) {
            batch.onThreadChanged();
        }

        call(value);
        // The encoder may itself have subscribed to something.
        if (fresh == null && context.isNewest(this) && batch.tryAdd(output.length())) {
            stream.onQueued();
        } else {
            submitFresh();
        }
    }

    private void encodeFirst(T value) {
        if (open != null && !open.isSealed()) {
            batchSize = Math.min(2 * batchSize, LARGEST_BATCH);
        }
        open = null;
        int room = lastLength > ArrayAccess.SHORT_MESSAGE && stream.mayGoNow() ? outbound.beginInPlace(lastLength) : -1;
        if (room < 0 ? encodeAndCopy(value) : encodeInPlace(value, room)) {
            stream.onBegun();
        } else {
            submitFresh();
        }
    }

    /** Returns whether the message has gone. */
    private boolean encodeAndCopy(T value) {
        ByteBuffer buffer = freshBuffer(Frames.HEADER + lastLength);
        output.lend(buffer, Frames.HEADER, buffer.capacity() - Frames.HEADER);
        call(value);
        ByteBuffer frame = freshBatch().frames;
        return frame.capacity() <= LARGEST_BATCH && stream.mayGoNow() && outbound.tryWrite(frame, output.length());
    }

    /** Returns false if the message has outgrown the packet, or must follow what its encoder has subscribed. */
    private boolean encodeInPlace(T value, int room) {
        MessageChannel channel = outbound.channel;
        output.lend(channel.bytes(), channel.claim(0) + Frames.HEADER, room);
        fresh = null;
        boolean written = false;
        try {
            context.setNewest(this);
            call(value);
            written = fresh == null && context.isNewest(this);
        } finally {
            outbound.endInPlace(written ? output.length() : -1);
        }
        return written;
    }

    private void call(T value) {
        try {
            encoder.accept(value, output);
        } finally {
            output.takeBack();
        }
    }

    private ArrayDeque<MessageBatch> submitted() {
        ArrayDeque<MessageBatch> all = submitted.get();
        if (all == null) {
            all = new ArrayDeque<>();
            submitted = new WeakReference<>(all);
            batchSize = FIRST_BATCH;
        }
        return all;
    }

    private MessageBatch freshBatch() {
        if (fresh == null) {
            ArrayDeque<MessageBatch> all = submitted();
            // Not the newest, which the message may be moving out of.
            fresh = all.size() > 1 && all.element().isFree() ? all.remove() : new MessageBatch(outbound, stream);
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

    /** Submits the last message as the first of a batch. */
    private void submitFresh() {
        int length = output.length();
        if (fresh == null) {
            output.moveTo(freshBuffer(Frames.HEADER + length));
            output.takeBack();
        }
        MessageBatch batch = freshBatch();
        fresh = null;
        output.forgetArrayOver(LARGEST_BATCH);
        submitted().add(batch);
        open = batch.frames.capacity() <= LARGEST_BATCH ? batch : null;
        context.setNewest(this);
        stream.onQueued();

        batch.submit(length);
        if (!context.isNewest(this)) {
            context.setNewest(null); // Another stream's batch may be ahead of ours, and is no longer the newest either.
        }
    }

    /**
     * On the loop, for messages so long that a second copy would be most of their cost: counts one as waiting until the
     * next could be encoded in place, and returns whether it does.
     */
    public boolean awaitRoom() {
        boolean awaits = lastLength > LARGEST_BATCH && lastLength <= outbound.writer.longestWhole;
        if (awaits) {
            awaiting = awaiting == null ? new AwaitRoomOperation(outbound, stream) : awaiting;
            stream.onQueued();
            awaiting.submit(lastLength);
        }
        return awaits;
    }

    /** Returns whether an operation holds messages of this stream, or waits for it. */
    public boolean owns(Operation operation) {
        return operation == awaiting || (operation instanceof MessageBatch batch && batch.belongsTo(stream));
    }
}
