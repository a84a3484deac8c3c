package io.reactorrdma.internal.protocol.codec;

/** The layout of a REQUEST to emulate an operation, and of its ANSWER. */
public final class RmaFrames {
    /** Kind (4), length to read (4), grant (8), offset (8), operand (8), compare (8); then the bytes to write. */
    public static final int HEADER = 40;

    public static final int KIND = 0;
    public static final int LENGTH = 4;
    public static final int GRANT = 8;
    public static final int OFFSET = 16;
    public static final int OPERAND = 24;
    public static final int COMPARE = 32;

    public static final int WRITE = 1;
    public static final int READ = 2;
    public static final int FETCH_AND_ADD = 3;
    public static final int COMPARE_AND_SWAP = 4;
    public static final int ATOMIC_WRITE = 5;

    /** The operand is the length of the range. */
    public static final int FLUSH_VISIBLE = 6;

    /** The operand is the immediate. */
    public static final int NOTIFY = 7;

    /** The operand is the length of the range, and the value to compare is a ticket that PERSISTED returns. */
    public static final int PERSIST = 8;

    /** The status of an answer when the region's file has failed. */
    public static final int STORAGE_FAILED = 1;

    /** The status of an answer when this one request cannot be performed. */
    public static final int REFUSED = 2;

    /** The most requests that may be in flight, of PERSIST and of the rest. */
    public static final int MAX_IN_FLIGHT = 256;

    /** An answer is a status (4), and then any old value; or, unless it is 0, why in UTF-8. */
    public static final int ANSWER_HEADER = 4;

    /** The most bytes that one request moves; four then fit in a large packet. */
    public static final int MAX_BYTES = 16_000;

    private RmaFrames() {}
}
