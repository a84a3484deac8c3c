package io.reactorrdma.internal.jni;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Reads the poller's array of struct rr_completion, one record at a time. */
public final class CompletionRecords {
    /** A flag: the record has an immediate. */
    public static final int IMMEDIATE = 1;

    /** A flag: a write with immediate took the receive. */
    public static final int WAS_WRITE = 1 << 1;

    /** The transport refused the work, and takes no more. */
    public static final int REFUSED = 1 << 5;

    private static final int SIZE = 40;

    static final int BYTES = WorkRecords.CAPACITY * SIZE;

    private final ByteBuffer records;
    private int at;

    public CompletionRecords(ByteBuffer shared) {
        records = shared.slice(WorkRecords.BYTES, BYTES).order(ByteOrder.nativeOrder());
    }

    public void moveTo(int index) {
        at = index * SIZE;
    }

    public long endpointId() {
        return records.getLong(at);
    }

    public int context() {
        return records.getInt(at + 8);
    }

    public int status() {
        return records.getInt(at + 12);
    }

    public int length() {
        return records.getInt(at + 16);
    }

    public int immediate() {
        return records.getInt(at + 20);
    }

    public long source() {
        return records.getLong(at + 32);
    }

    public int flags() {
        return records.getInt(at + 24);
    }
}
