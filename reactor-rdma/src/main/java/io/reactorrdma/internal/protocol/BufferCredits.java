package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Hello;
import java.nio.ByteBuffer;

/**
 * Which receives each end has posted for the other. A transfer or a write with immediate takes one, and it comes back
 * as soon as it is posted again, whatever the application does; so control traffic never waits for demand.
 *
 * <p>The last credit goes only to a transfer that returns some. Both ends can then never be out of credits at once.
 */
final class BufferCredits {
    /** The sizes of the peer's receives, as powers of two, in the order in which they will be filled. */
    private final byte[] shifts = new byte[Hello.MAX_CREDITS];

    private final int dueAt;
    private int first;
    private int held;
    private int owed;
    private int owedShift = Hello.MAX_CREDIT_SHIFT;

    BufferCredits(int ourReceives) {
        dueAt = ourReceives / 2;
    }

    /** The peer has posted receives of at least {@code 1 << shift} bytes. */
    void add(int count, int shift) {
        Frames.require(
                count <= shifts.length - held && shift >= Hello.MIN_CREDIT_SHIFT && shift <= Hello.MAX_CREDIT_SHIFT,
                "its credits are out of range");
        for (int i = 0; i < count; i++) {
            shifts[(first + held++) % Hello.MAX_CREDITS] = (byte) shift;
        }
    }

    boolean allowsTransfer() {
        return held > 1 || (held == 1 && owed > 0);
    }

    boolean allowsImmediate() {
        return held > 1;
    }

    /** Returns the size of the receive that the next transfer will land in. */
    int nextSize() {
        return 1 << shifts[first];
    }

    void take() {
        first = (first + 1) % Hello.MAX_CREDITS;
        held--;
    }

    /** We have posted a receive again. */
    void owe(int size) {
        owed++;
        owedShift = Math.min(owedShift, Integer.numberOfTrailingZeros(size));
    }

    /** Returns whether what we owe is worth a transfer of its own. */
    boolean isDue() {
        return owed >= dueAt;
    }

    /** Writes what we owe into a transfer's header. */
    void repay(ByteBuffer transfer) {
        transfer.putShort(Frames.CREDITS, (short) owed).put(Frames.CREDIT_SHIFT, (byte) owedShift);
        owed = 0;
        owedShift = Hello.MAX_CREDIT_SHIFT;
    }
}
