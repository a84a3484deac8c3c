package io.reactorrdma.internal.jni;

import io.reactorrdma.endpoint.Verb;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Writes the poller's array of struct rr_wr. The setters apply to the record last begun. */
public final class WorkRecords {
    /** Equals RR_BATCH. */
    public static final int CAPACITY = 256;

    public static final int BIND = 8;
    public static final int INVALIDATE = 9;

    /** A flag: the flush is to persistent memory. */
    public static final int PERSISTENT = 1 << 2;

    /** A flag: the segments are short and not registered. */
    public static final int INLINE = 1 << 3;

    /** The flush covers all that its key does. */
    public static final int WHOLE_REGION = 1 << 4;

    /** A flag: its completion may wait for that of later work. */
    public static final int UNSIGNALLED = 1 << 6;

    static final int BYTES = CAPACITY * 160;

    private static final int SIZE = BYTES / CAPACITY;
    private static final int CONTEXT = 8;
    private static final int OPCODE = 12;
    private static final int FLAGS = 13;
    private static final int SEGMENT_COUNT = 14;
    private static final int REMOTE_ADDRESS = 16;
    private static final int REMOTE_KEY = 24;
    private static final int OPERAND = 32;
    private static final int COMPARE = 40;
    private static final int IMMEDIATE = 48;
    private static final int PEER = 56;
    private static final int SEGMENTS = 64;
    private static final int SEGMENT_SIZE = 24;

    private final ByteBuffer records;
    private int count;
    private int at;
    private int segments;

    public WorkRecords(ByteBuffer shared) {
        records = shared.slice(0, BYTES).order(ByteOrder.nativeOrder());
    }

    /** Returns the enum rr_opcode of a verb. */
    public static int opcode(Verb verb) {
        return switch (verb) {
            case SEND -> 0;
            case RECEIVE -> 1;
            case WRITE, WRITE_WITH_IMMEDIATE -> 2;
            case READ -> 3;
            case FETCH_AND_ADD -> 4;
            case COMPARE_AND_SWAP -> 5;
            case ATOMIC_WRITE -> 6;
            case FLUSH -> 7;
            case EXPOSE -> BIND;
            case REVOKE -> INVALIDATE;
        };
    }

    public boolean isFull() {
        return count == CAPACITY;
    }

    /** Returns how many records there are, and starts over. */
    public int take() {
        int taken = count;
        count = 0;
        return taken;
    }

    public void begin(long endpoint, int context, Verb verb) {
        at = count++ * SIZE;
        segments = 0;
        records.putLong(at, endpoint)
                .putInt(at + CONTEXT, context)
                .putInt(at + OPCODE, 0)
                .put(at + OPCODE, (byte) opcode(verb));
    }

    public void segment(long address, long length, long registration) {
        int segment = at + SEGMENTS + segments++ * SEGMENT_SIZE;
        records.putLong(segment, address)
                .putLong(segment + Long.BYTES, length)
                .putLong(segment + 2 * Long.BYTES, registration)
                .put(at + SEGMENT_COUNT, (byte) segments);
    }

    public void remote(long address, long key) {
        records.putLong(at + REMOTE_ADDRESS, address).putLong(at + REMOTE_KEY, key);
    }

    public void operands(long operand, long compare) {
        records.putLong(at + OPERAND, operand).putLong(at + COMPARE, compare);
    }

    public void flag(int flags) {
        records.put(at + FLAGS, (byte) (records.get(at + FLAGS) | flags));
    }

    public void peer(long handle) {
        records.putLong(at + PEER, handle);
    }

    public void immediate(int value) {
        records.putInt(at + IMMEDIATE, value);
        flag(CompletionRecords.IMMEDIATE);
    }
}
