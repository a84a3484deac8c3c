package io.reactorrdma.rsocket;

import io.netty.buffer.ByteBuf;
import io.rsocket.frame.FrameHeaderCodec;
import io.rsocket.frame.FrameType;

/** Reads the start of a frame. RSocket's own codecs throw for one that is cut short, which is for RSocket to refuse. */
record FrameHeader(int streamId, FrameType type, int flags) {
    private static final FrameHeader UNKNOWN = new FrameHeader(0, FrameType.RESERVED, 0);
    private static final int SIZE = 6;
    private static final int FLAG_BITS = 10;
    private static final int RESUME_ENABLED = 1 << 7;

    static FrameHeader of(ByteBuf frame) {
        if (frame.readableBytes() < SIZE) {
            return UNKNOWN;
        }
        int word = frame.getUnsignedShort(frame.readerIndex() + Integer.BYTES);
        int code = word >>> FLAG_BITS;
        return code > FrameType.RESUME_OK.getEncodedType()
                ? UNKNOWN
                : new FrameHeader(frame.getInt(frame.readerIndex()), FrameType.fromEncodedType(code), word);
    }

    /** Returns where a frame that grants demand has it. */
    static int demandIndex(ByteBuf frame) {
        return frame.readerIndex() + SIZE;
    }

    boolean hasMoreFragments() {
        return (flags & FrameHeaderCodec.FLAGS_F) != 0;
    }

    boolean isNext() {
        return type == FrameType.PAYLOAD && (flags & FrameHeaderCodec.FLAGS_N) != 0;
    }

    boolean completes() {
        return (type == FrameType.PAYLOAD || type == FrameType.REQUEST_CHANNEL)
                && (flags & FrameHeaderCodec.FLAGS_C) != 0
                && !hasMoreFragments();
    }

    /** Returns whether it opens a stream whose caller waits for something. */
    boolean asks() {
        return type.isRequestType() && type != FrameType.REQUEST_FNF;
    }

    boolean turnsOnResumption() {
        return type == FrameType.RESUME || (type == FrameType.SETUP && (flags & RESUME_ENABLED) != 0);
    }
}
