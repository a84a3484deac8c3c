package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Operation;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.Buffer;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.wire.Frames;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Packs frames into transfers. One is open at a time, and goes when it is full or when the poller's pass ends, so
 * packing needs no timer and adds no delay.
 */
final class Transfers {
    /** A transfer this long is posted at once, so that the peer works on it while we fill the next. */
    private static final int POST_AT_ONCE = 8 << 10;

    private final Link link;
    private final Queues queues;
    private final BufferCredits credits;
    private final ReceiveWindow window;
    private final Stall stall;
    private @Nullable Buffer open;
    private int position;
    private int limit;
    private int toSpend;

    Transfers(Link link, BufferCredits credits, ReceiveWindow window) {
        this.link = link;
        this.credits = credits;
        this.window = window;
        queues = link.queues();
        stall = new Stall(link, Counters.Credit.BUFFERS, () -> true);
    }

    /**
     * Finds room for {@code wanted} bytes, in a new transfer if that helps, and returns how much there is. That is less
     * if no transfer holds so much, and 0 if there is no credit. A new transfer has room for at least 500 bytes.
     */
    int room(int wanted) {
        return open != null && limit - position >= wanted ? limit - position : findRoom();
    }

    private int findRoom() {
        if (open != null) {
            if (position == Frames.TRANSFER_HEADER) {
                return limit - position;
            }
            seal(true);
        }
        if (!link.isConnected() || !queues.admitsTransfer() || !stall.unless(credits.allowsTransfer())) {
            return 0;
        }
        open = queues.buffers().acquire(credits.nextSize());
        position = Frames.TRANSFER_HEADER;
        limit = Math.min(open.capacity(), credits.nextSize());
        link.wake();
        return limit - position;
    }

    /** Returns the bytes of the open transfer. */
    ByteBuffer bytes() {
        return requireNonNull(open).bytes;
    }

    /** Claims bytes that {@link #room} has found, and returns their index. */
    int claim(int length) {
        int index = position;
        position += length;
        return index;
    }

    /** Claims a frame, and returns the index of its body. */
    int frame(int type, int length) {
        int index = claim(Frames.HEADER + length);
        bytes().putInt(index, Frames.header(type, length));
        return index + Frames.HEADER;
    }

    /** Returns how many bytes could follow the open transfer's own, from other memory. */
    int roomToGather() {
        return credits.nextSize() - position;
    }

    /** Sends the open transfer with an operation's own memory at its end. */
    void sealWith(Operation operation, long address, int length, long registration, boolean more) {
        post(operation, more);
        queues.work().segment(address, length, registration);
    }

    private void seal(boolean more) {
        int length = position;
        post(null, more);
        if (length >= POST_AT_ONCE) {
            link.poller().post();
        }
    }

    private void post(@Nullable Operation operation, boolean more) {
        Buffer buffer = requireNonNull(open);
        open = null;
        toSpend = Math.max(0, toSpend - 1);
        credits.take();
        credits.repay(buffer.bytes);
        buffer.bytes.put(Frames.TRANSFER_FLAGS, (byte) (more ? Frames.WANTS_LARGER : 0));
        buffer.bytes.putInt(Frames.RENEWED, window.renew());
        queues.postTransfer(buffer, position, operation);
    }

    /** Sends the open transfer; or an empty one, if the peer should hear of its credits. */
    void flush() {
        if (open == null && (credits.isDue() || window.isDue())) {
            room(0);
        }
        sendOpen();
        while (toSpend > 0 && room(0) > 0) {
            sendOpen();
        }
    }

    /** The peer wants its large receives back, as we have gone quiet. */
    void spendCredits() {
        toSpend = Receives.COUNT;
        queues.trim();
    }

    boolean isOpen() {
        return open != null;
    }

    void sendOpen() {
        if (open != null) {
            post(null, false);
        }
    }

    /** Takes a credit for a write with immediate, which the caller posts next. */
    boolean takeCreditForImmediate() {
        sendOpen(); // it is sized for the next receive
        if (!stall.unless(credits.allowsImmediate())) {
            return false;
        }
        credits.take();
        return true;
    }

    /** Once the link has closed. */
    void close() {
        if (open != null) {
            queues.buffers().release(open);
            open = null;
        }
    }
}
