package io.reactorrdma.internal.protocol.codec;

/** The layout of the frames of a call, which is a request and its reply. Each of those two is a body. */
public final class CallFrames {
    /** What a body starts with: the call's id (8), and then what a MESSAGE_START has before its bytes. */
    public static final int HEADER = Long.BYTES + Frames.START_HEADER;

    /** A flag: no bytes follow until the receiver says that it has room. */
    public static final int OFFERED = 1 << 2;
    /** Flags of a reply: there is none; or the responder has failed, and the bytes are the reason that it gives. */
    public static final int EMPTY = 1 << 3;

    public static final int FAILED = 1 << 4;

    /** A longer body is offered. */
    public static final int LONGEST_UNASKED = 256 << 10;
    /** The highest limit on requests in flight. */
    public static final int MAX_LIMIT = 1 << 16;
    /** The limit of a responder that will never take another request. */
    public static final int NO_MORE = -1;

    private CallFrames() {}
}
