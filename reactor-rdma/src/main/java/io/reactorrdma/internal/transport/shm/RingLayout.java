package io.reactorrdma.internal.transport.shm;

/**
 * What one end of a shm connection writes: two words, each in cache lines of its own, and a ring of records. A record
 * starts on a cache line with a header of 8 bytes: its length (bits 0 to 22), its kind (23 and 24), a stamp (25 to 31)
 * and a value (32 to 63). The header is stored last, and the reader knows it from older bytes by the stamp.
 */
public final class RingLayout {
    /** Equals SHM_PACKET_RING_BYTES. */
    public static final int SIZE = 4 << 20;

    /** Where the next record of the peer's ring is to be read, counted from {@link #RECORDS}. */
    public static final int CONSUMED = 0;

    /** The reasons for which this end wants a doorbell. The peer clears it as it rings. */
    static final int WAKE = 128;

    public static final int RECORDS = 256;

    static final int WAKE_ON_RECORD = 1;
    static final int WAKE_ON_ROOM = 1 << 1;

    public static final int LINE = 64;
    static final int HEADER = Long.BYTES;

    /** A kind, whose value is the receive window's renewal. */
    public static final int PACKET = 0;

    /** A kind, whose value is a write's immediate. */
    public static final int IMMEDIATE = 1;

    /** A kind: the next record is at the start of the ring. */
    public static final int WRAP = 2;

    private static final int KIND_SHIFT = 23;
    private static final int STAMP_SHIFT = 25;

    private RingLayout() {}

    /** {@code number} counts the ring's records, from 0. */
    public static long header(int number, int kind, int length, int value) {
        return (long) value << Integer.SIZE | Integer.toUnsignedLong(stampOf(number) | kind << KIND_SHIFT | length);
    }

    /** Never 0, as fresh memory is. */
    private static int stampOf(int number) {
        return number << STAMP_SHIFT | Integer.MIN_VALUE;
    }

    public static boolean isStamped(long header, int number) {
        return ((int) header & -1 << STAMP_SHIFT) == stampOf(number);
    }

    public static int lengthOf(long header) {
        return (int) header & (1 << KIND_SHIFT) - 1;
    }

    static int kindOf(long header) {
        return (int) header >>> KIND_SHIFT & 3;
    }

    static int valueOf(long header) {
        return (int) (header >>> Integer.SIZE);
    }

    /** Returns the bytes that a record takes. */
    public static int sizeOf(int length) {
        return (HEADER + length + LINE - 1) & -LINE;
    }
}
