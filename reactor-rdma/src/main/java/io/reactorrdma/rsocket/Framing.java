package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.reactorrdma.error.InvalidArgumentException;
import io.rsocket.frame.FrameLengthCodec;

/** The settings that the two transports share. */
record Framing(ByteBufAllocator allocator, long maxQueuedBytes) {
    /** A frame is copied as soon as it is made, and a poller has no cache in Netty's pools. */
    static final Framing DEFAULTS = new Framing(new UnpooledByteBufAllocator(false), 128 << 20);

    Framing {
        requireNonNull(allocator, "allocator");
        if (maxQueuedBytes <= 0) {
            throw new InvalidArgumentException("maxQueuedBytes cannot be " + maxQueuedBytes + ". Give 1 or more.");
        }
    }

    static int maxFrameLength(int maxMessageSize) {
        return Math.min(maxMessageSize, FrameLengthCodec.FRAME_LENGTH_MASK);
    }
}
