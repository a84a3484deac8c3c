package io.reactorrdma.internal.protocol.call;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import java.nio.ByteBuffer;

/** A request or a reply that is arriving. Event loop only. */
final class InboundBody {
    private static final int OF_REQUESTS = Frames.HAS_IMMEDIATE | Frames.HAS_TAG | CallFrames.OFFERED;
    private static final int OF_REPLIES = OF_REQUESTS | CallFrames.EMPTY | CallFrames.FAILED;

    final long id;
    final boolean isReply;
    final int length;

    /** Whether it has room in the budget, as one that was offered needs. */
    boolean isAdmitted;

    private final int flags;
    private final int immediate;
    private final long tag;
    private ByteBuffer bytes = HeapBuffers.NOTHING;
    private int filled;

    /** Reads the header of a frame that starts a body. */
    InboundBody(boolean isReply, ByteBuffer frame, int index, int size, int maxMessageSize) {
        require(size >= CallFrames.HEADER, "a frame is cut short");
        this.isReply = isReply;
        id = frame.getLong(index);
        int header = index + Long.BYTES;
        length = frame.getInt(header);
        flags = frame.getInt(header + Frames.START_FLAGS);
        immediate = frame.getInt(header + Frames.START_IMMEDIATE);
        tag = frame.getLong(header + Frames.START_TAG);
        require((flags & ~(isReply ? OF_REPLIES : OF_REQUESTS)) == 0, "a call uses a feature that we did not offer");
        require(
                length >= (has(CallFrames.OFFERED) ? 1 : 0)
                        && length <= (has(CallFrames.FAILED) ? TextCodec.MAX_SHOWN : maxMessageSize)
                        && (length <= CallFrames.LONGEST_UNASKED || has(CallFrames.OFFERED)),
                "the length of a request or a reply is out of range");
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    /** Returns whether that makes it whole. */
    boolean append(ByteBuffer frame, int index, int count) {
        require(
                count <= length - filled && (count == 0 || isAdmitted || !has(CallFrames.OFFERED)),
                "bytes belong to no request or reply");
        if (count > 0 && filled == 0) {
            bytes = HeapBuffers.allocate(length, "Lower maxMessageSize", RdmaException.Outcome.UNKNOWN);
        }
        if (count > 0) {
            int end = filled;
            bytes.put(end, frame, /* offset= */ index, /* length= */ count);
            filled += count;
        }
        return filled == length;
    }

    /** Hands over the bytes of a whole one. */
    @SuppressWarnings("ByteBufferBackingArray") // it was allocated here, whole
    Message take() {
        Message message = Message.wrap(bytes.array());
        bytes = HeapBuffers.NOTHING;
        message = has(Frames.HAS_TAG) ? message.withTag(tag) : message;
        return has(Frames.HAS_IMMEDIATE) ? message.withImmediate(immediate) : message;
    }
}
