package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.wire.Frames;
import java.util.function.IntConsumer;

/**
 * How many bytes of messages the peer has sent that we have not renewed, and how many of those we could. Credit cannot
 * be recalled, so the window starts small, and grows towards its limit as the peer asks and the budget allows.
 */
final class ReceiveWindow {
    /** The size that a window starts with, and always keeps. */
    static final int FIRST = Settings.MIN_WINDOW + Frames.MESSAGE_COST;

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
    ReceiveWindow(int limit, MemoryBudget.Account account, IntConsumer onResized) {
        this.limit = limit;
        this.account = account;
        this.onResized = onResized;
    }

    int size() {
        return size;
    }

    boolean isAtLimit() {
        return size == limit;
    }

    int room() {
        return size - used;
    }

    void charge(int bytes) {
        Frames.require(bytes <= room(), "it sent past our window");
        used += bytes;
        wanted = 0;
    }

    /** Returns the room that the peer has said it waits for, since its last message; 0 for none. */
    int wanted() {
        return wanted;
    }

    /** The peer waits for {@code bytes} of room, unless that is 0, and has {@code backlog} bytes to send in all. */
    void onWanted(int bytes, int backlog) {
        Frames.require(bytes >= 0 && bytes <= limit, "it wants more than our window");
        wanted = Math.min(bytes, size / 2); // It may not have heard of a shrinking yet.
        if (bytes > 0) {
            growTo(Math.max((long) GROWTH * size, (long) used + backlog + Frames.MESSAGE_COST));
        }
    }

    /** Grows as far towards {@code target} as it may. */
    void growTo(long target) {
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
    boolean retryGrowth() {
        account.setSharing(size > FIRST, false);
        if (wanted > room()) {
            growTo((long) GROWTH * size);
        }
        return wanted > room() && !isAtLimit();
    }

    /** Grows past its share, for a receive that could else never end. Returns whether it has. */
    boolean borrow() {
        int extra = Math.min(size, limit - size);
        boolean grows = extra > 0 && account.tryBorrow(MemoryBudget.Use.WINDOWS, extra);
        if (grows) {
            resize(extra, false);
        }
        return grows;
    }

    /** Renews less than it could, while other windows cannot grow and this has more than its share. */
    void shrinkToShare() {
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
    void onReturned(long bytes) {
        Frames.require(bytes > 0 && bytes <= room() && size - bytes >= FIRST, "it returned room that it did not have");
        size -= (int) bytes;
        account.give(MemoryBudget.Use.WINDOWS, bytes);
        account.setSharing(size > FIRST, false);
    }

    /** No more will come, so only what waits still counts. */
    void close() {
        account.give(MemoryBudget.Use.WINDOWS, size - Math.max(FIRST, unconsumed()));
        account.setSharing(false, false);
    }

    void consume(int bytes) {
        consumed += bytes;
    }

    /** Takes back bytes that counted as consumed, and may have been renewed. Later renewals make up for them. */
    void holdBack(long bytes) {
        consumed -= bytes;
    }

    /** While paused, nothing is renewed. Returns whether that has changed. */
    boolean setPaused(boolean value) {
        boolean changed = value != paused;
        paused = value;
        return changed;
    }

    /** Returns the part of the window that the peer gets back only when more is consumed. */
    int unconsumed() {
        return used - renewable();
    }

    private int renewable() {
        return (int) Math.max(0, consumed);
    }

    /** Returns whether a renewal is worth a transfer of its own: it is large, or the sender has nothing left. */
    boolean isDue() {
        return !paused && (consumed >= size / 4 || (consumed > 0 && (used == size || wanted > room())));
    }

    /** Returns the bytes to renew, which now are. */
    int renew() {
        int renewed = paused ? 0 : renewable();
        used -= renewed;
        consumed -= renewed;
        return renewed;
    }
}
