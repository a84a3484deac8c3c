package io.reactorrdma.internal.protocol.flow;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.protocol.codec.Frames;

/** How many bytes of messages the peer takes before it must consume some. */
public final class SendWindow {
    private final int limit;
    private int size = ReceiveWindow.FIRST;
    private int available = size;
    private long taken;
    private int wanted;
    private int told;
    private boolean isAnyWaiting;

    public SendWindow(int limit) {
        this.limit = limit;
    }

    /** Returns the size that it may grow to. */
    public int limit() {
        return limit;
    }

    public int size() {
        return size;
    }

    public int available() {
        return available;
    }

    /**
     * Returns whether a message may begin. A short one waits until all of it can go. A long one cannot wait for that:
     * the peer keeps back renewals of under a quarter of the window.
     */
    public boolean allowsStart(int length) {
        return allows(Math.min(length + Frames.MESSAGE_COST, size / 2));
    }

    /** Returns whether there are this many bytes, and else notes that they are wanted. */
    public boolean allows(int bytes) {
        wanted = available >= bytes ? 0 : bytes;
        return wanted == 0;
    }

    /** Returns the room that a message waits for, or 0 for none, if the peer has not been told that; else -1. */
    public int news(boolean anyWaits) {
        isAnyWaiting = anyWaits;
        int now = anyWaits ? wanted : 0;
        int news = now == told ? -1 : now;
        told = now;
        return news;
    }

    public void take(int bytes) {
        available -= bytes;
        taken += bytes;
        told = 0; // the peer forgets it with each frame of a message
    }

    public void renew(int bytes) {
        require(bytes >= 0 && bytes <= size - available, "it renewed more of its window than was used");
        available += bytes;
    }

    /** The peer has added room; or, if negative, will not renew that much of what we have used. */
    public void onResized(long change) {
        require(
                change <= limit - size && change >= Math.max(ReceiveWindow.FIRST, available) - size,
                "it resized its window out of range");
        size += (int) change;
        available += (int) Math.max(0, change);
        told = -1; // the peer has forgotten it, or has yet to get it
    }

    public boolean hasSpare() {
        return available > ReceiveWindow.FIRST;
    }

    /**
     * Gives up the room beyond what was used since the last call, and returns how much that is. A message that
     * waits for the channel will use it.
     */
    public int returnUnused() {
        int unused = (wanted > 0 ? taken > 0 : isAnyWaiting)
                ? 0
                : (int) Math.max(0, available - Math.max(ReceiveWindow.FIRST, taken));
        taken = 0;
        size -= unused;
        available -= unused;
        return unused;
    }
}
