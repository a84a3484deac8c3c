package io.reactorrdma.internal.transport.shm;

import io.reactorrdma.internal.memory.AtomicAccess;
import java.nio.ByteBuffer;
import java.util.function.IntSupplier;

/**
 * Keeps a record behind the one-sided operations that were posted before it, which C performs: its header is not stored
 * until they have completed.
 */
final class HeldRecords {
    private static final int CAPACITY = 64;

    /** Each has three numbers: the completions that it waits for, its index and its header. */
    private static final int FIELDS = 3;

    private final IntSupplier workInFlight;

    private long[] records = {};
    private int oldest;
    private int count;
    private long completions;

    HeldRecords(IntSupplier workInFlight) {
        this.workInFlight = workInFlight;
    }

    boolean isEmpty() {
        return count == 0;
    }

    boolean isFull() {
        return count == CAPACITY;
    }

    /** Returns false if the record need not wait. */
    boolean hold(int index, long header) {
        int inFlight = workInFlight.getAsInt();
        if (inFlight == 0) {
            return false;
        }
        if (records.length == 0) {
            records = new long[CAPACITY * FIELDS];
        }
        int at = (oldest + count++) % CAPACITY * FIELDS;
        records[at] = completions + inFlight;
        records[at + 1] = index;
        records[at + 2] = header;
        return true;
    }

    /** Counts a completion, stores the headers that waited for it, and returns whether there were any. */
    boolean onCompletion(ByteBuffer ring) {
        completions++;
        int before = count;
        for (; count > 0 && records[oldest * FIELDS] <= completions; count--) {
            AtomicAccess.putLongRelease(ring, (int) records[oldest * FIELDS + 1], records[oldest * FIELDS + 2]);
            oldest = (oldest + 1) % CAPACITY;
        }
        return count < before;
    }
}
