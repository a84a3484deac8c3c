package io.reactorrdma.internal.transport.queuepair;

/**
 * What a queue pair's packet has before its frames: credits (2), their size as a power of two (1), flags (1), and the
 * receive window's renewal (4). All numbers are little-endian.
 */
public final class PacketHeader {
    public static final int SIZE = 8;
    public static final int CREDITS = 0;
    public static final int CREDIT_SHIFT = 2;
    public static final int FLAGS = 3;
    public static final int RENEWAL = 4;

    /** A flag: larger receives would have let the sender send more. */
    public static final int WANTS_LARGER = 1;

    /** A flag: the sender has been idle, and wants its large receives used up so that it can free them. */
    public static final int SPEND_CREDITS = 1 << 1;

    /** Flags to a peer with shared receives: the sender wants a turn to send long packets, or ends the one it had. */
    static final int ASKS_FOR_TURN = 1 << 2;

    static final int ENDS_TURN = 1 << 3;
    /** Flags from such a peer: it gives a turn, or wants it back soon. */
    static final int GIVES_TURN = 1 << 4;

    static final int RECALLS_TURN = 1 << 5;

    /** A bit of the parameters: the receives are shared. */
    static final long SHARED = 1 << 24;

    private PacketHeader() {}

    /**
     * Returns a channel's parameters: its first receives (2), their size as a power of two (1), flags (1), and its RoCE
     * MTU (4).
     */
    public static long parameters(int receives, int shift, int mtu) {
        return receives | (shift << Short.SIZE) | ((long) mtu << Integer.SIZE);
    }

    static int receivesOf(long parameters) {
        return (char) parameters;
    }

    static int shiftOf(long parameters) {
        return ((int) parameters >>> Short.SIZE) & 0xff;
    }

    static int mtuOf(long parameters) {
        return (int) (parameters >>> Integer.SIZE);
    }
}
