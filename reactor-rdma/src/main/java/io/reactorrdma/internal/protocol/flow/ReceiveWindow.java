package io.reactorrdma.internal.protocol.flow;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.protocol.codec.Frames;
import java.util.function.IntConsumer;

/**
 * How many bytes of messages the peer has sent that we have not renewed, and how many of those we could. Credit cannot
 * be recalled, so the window starts small, and grows towards its limit as the peer asks and the budget allows.
 */
public final class ReceiveWindow {
    /** The size that a window starts with, and always keeps. */
    public static final int FIRST = Settings.MIN_WINDOW + Frames.MESSAGE_COST;

    private static final int GROWTH = 4;

    private final int limit;
    private final MemoryBudget.Account account;
    private final IntConsumer onResized;
    private int size = FIRST;
    private int used;
    private int wanted;
    private boolean paused;

    /** Negative while more is held back than has been consumed. */
    private long consumed;

    /** The peer must be told each change that {@code onResized} is given. */
    public ReceiveWindow(int limit, MemoryBudget.Account account, IntConsumer onResized) {
        this.limit = limit;
        this.account = account;
        this.onResized = onResized;
    }

    public int size() {
        return size;
    }

    public boolean isAtLimit() {
        return size == limit;
    }

    public int room() {
        return size - used;
    }

    public void charge(int bytes) {
        require(bytes <= room(), "it sent past our window");
        used += bytes;
        wanted = 0;
    }

    /** Returns the room that the peer has said it waits for, since its last message; 0 for none. */
    public int wanted() {
        return wanted;
    }

    /**
     * The peer waits for {@code bytes} of room, unless that is 0, and has {@code waitingBytes} bytes to send in all.
     */
    public void onWanted(int bytes, int waitingBytes) {
        require(bytes >= 0 && bytes <= limit, "it wants more than our window");
        wanted = Math.min(bytes, size / 2); // It may not have heard of a shrinking yet.
        if (bytes > 0) {
            growTo(Math.max((long) GROWTH * size, (long) used + waitingBytes + Frames.MESSAGE_COST));
        }
    }

    /** Grows as far towards {@code target} as it may. */
    public void growTo(long target) {
        long extra = Math.min(Math.min(target, limit) - FIRST, account.fairShare()) - (size - FIRST);
        long granted = extra;
        while (granted > 0 && !account.tryTake(MemoryBudget.Use.WINDOWS, granted)) {
            granted = granted > FIRST ? granted / 2 : 0;
        }
        if (extra > 0) {
            resize((int) granted, granted < extra);
        }
    }

    /** Tries again if the peer still waits, and returns whether it does. */
    public boolean retryGrowth() {
        account.setSharing(size > FIRST, false);
        if (wanted > room()) {
            growTo((long) GROWTH * size);
        }
        return wanted > room() && !isAtLimit();
    }

    /** Grows past its share, for a receive that could else never end. Returns whether it has. */
    public boolean borrow() {
        int extra = Math.min(size, limit - size);
        boolean grows = extra > 0 && account.tryBorrow(MemoryBudget.Use.WINDOWS, extra);
        if (grows) {
            resize(extra, false);
        }
        return grows;
    }

    /** Renews less than it could, while other windows cannot grow and this has more than its share. */
    public void shrinkToShare() {
        int excess = (int) Math.max(0, Math.min(size - FIRST - account.fairShare(), renewable()));
        if (excess > 0) {
            used -= excess;
            consumed -= excess;
            account.give(MemoryBudget.Use.WINDOWS, excess);
            resize(-excess, false);
        }
    }

    private void resize(int change, boolean denied) {
        size += change;
        account.setSharing(size > FIRST || denied, denied);
        if (change != 0) {
            wanted = 0;
            onResized.accept(change);
        }
    }

    /** The peer has no use for this much of its room. */
    public void onReturned(long bytes) {
        require(bytes > 0 && bytes <= room() && size - bytes >= FIRST, "it returned room that it did not have");
        size -= (int) bytes;
        account.give(MemoryBudget.Use.WINDOWS, bytes);
        account.setSharing(size > FIRST, false);
    }

    /** No more will come, so only what waits still counts. */
    public void close() {
        account.give(MemoryBudget.Use.WINDOWS, size - Math.max(FIRST, unconsumed()));
        account.setSharing(false, false);
    }

    public void consume(int bytes) {
        consumed += bytes;
    }

    /** Takes back bytes that counted as consumed, and may have been renewed. Later renewals make up for them. */
    public void holdBack(long bytes) {
        consumed -= bytes;
    }

    /** While paused, nothing is renewed. Returns whether that has changed. */
    public boolean setPaused(boolean value) {
        boolean changed = value != paused;
        paused = value;
        return changed;
    }

    /** Returns the part of the window that the peer gets back only when more is consumed. */
    public int unconsumed() {
        return used - renewable();
    }

    private int renewable() {
        return (int) Math.max(0, consumed);
    }

    /** Returns whether a renewal is worth a packet of its own: it is large, or the sender has nothing left. */
    public boolean isDue() {
        return !paused && (consumed >= size / 4 || (consumed > 0 && (used == size || wanted > room())));
    }

    /** Returns the bytes to renew, which now are. */
    public int renew() {
        int renewed = paused ? 0 : renewable();
        used -= renewed;
        consumed -= renewed;
        return renewed;
    }
}
