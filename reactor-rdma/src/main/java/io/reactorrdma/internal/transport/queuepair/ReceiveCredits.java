package io.reactorrdma.internal.transport.queuepair;

import static io.reactorrdma.internal.transport.Violations.require;

import java.nio.ByteBuffer;

/**
 * Which receives each end has posted for the other. A packet or a write with immediate takes one, and it comes back
 * as soon as it is posted again, whatever the application does; so control traffic never waits for demand.
 *
 * <p>The last credit goes only to a packet that returns some. Both ends can then never be out of credits at once.
 */
final class ReceiveCredits {
    private static final int MIN_CREDITS = 4;
    private static final int MAX_CREDITS = 256;
    private static final int MIN_CREDIT_SHIFT = 9;
    private static final int MAX_CREDIT_SHIFT = 24;

    /** The sizes of the peer's receives, as powers of two, in the order in which they will be filled. */
    private final byte[] shifts;

    private final int dueAt;
    private int first;
    private int held;
    private int owed;
    private int owedShift = MAX_CREDIT_SHIFT;

    ReceiveCredits(int ourReceives, int peersReceives) {
        shifts = new byte[Math.max(peersReceives, ReceiveBufferRing.MAX_COUNT)];
        dueAt = ourReceives / 2;
    }

    /** Returns whether a peer may start with these. */
    static boolean areSound(int count, int shift) {
        return count >= MIN_CREDITS && count <= MAX_CREDITS && shift >= MIN_CREDIT_SHIFT && shift <= MAX_CREDIT_SHIFT;
    }

    /** The peer has posted receives of at least {@code 1 << shift} bytes. */
    void add(int count, int shift) {
        require(
                count <= shifts.length - held && shift >= MIN_CREDIT_SHIFT && shift <= MAX_CREDIT_SHIFT,
                "its credits are out of range");
        for (int i = 0; i < count; i++) {
            shifts[wrap(first + held++)] = (byte) shift;
        }
    }

    private int wrap(int index) {
        return index < shifts.length ? index : index - shifts.length;
    }

    boolean allowsPacket() {
        return held > 1 || (held == 1 && owed > 0);
    }

    boolean allowsImmediate() {
        return held > 1;
    }

    /** Returns the size of the receive that the next packet will land in. */
    int nextSize() {
        return 1 << shifts[first];
    }

    void take() {
        first = wrap(first + 1);
        held--;
    }

    /** We have posted a receive again. */
    void owe(int size) {
        owed++;
        owedShift = Math.min(owedShift, Integer.numberOfTrailingZeros(size));
    }

    /** Returns whether what we owe is worth a packet of its own. */
    boolean isDue() {
        return owed >= dueAt;
    }

    /** Writes what we owe into a packet's header. */
    void repay(ByteBuffer packet) {
        packet.putShort(PacketHeader.CREDITS, (short) owed).put(PacketHeader.CREDIT_SHIFT, (byte) owedShift);
        owed = 0;
        owedShift = MAX_CREDIT_SHIFT;
    }
}
