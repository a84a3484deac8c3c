package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.wire.Frames;

/** How many bytes of messages the peer takes before it must consume some. */
final class SendWindow {
    private final int size;
    private int available;
    private int wanted;
    private int told;

    SendWindow(int size) {
        this.size = size;
        available = size;
    }

    int size() {
        return size;
    }

    int available() {
        return available;
    }

    /**
     * Returns whether a message may begin. A short one waits until all of it can go. A long one cannot wait for that:
     * the peer keeps back renewals of under a quarter of the window.
     */
    boolean allowsStart(int length) {
        return allows(Math.min(length + Frames.MESSAGE_COST, size / 2));
    }

    /** Returns whether there are this many bytes, and else notes that they are wanted. */
    boolean allows(int bytes) {
        wanted = available >= bytes ? 0 : bytes;
        return wanted == 0;
    }

    /** Returns the room that a message waits for, or 0 for none, if the peer has not been told that; else -1. */
    int news(boolean anyWaits) {
        int now = anyWaits ? wanted : 0;
        int news = now == told ? -1 : now;
        told = now;
        return news;
    }

    void take(int bytes) {
        available -= bytes;
        told = 0; // the peer forgets it with each frame of a message
    }

    void renew(int bytes) {
        Frames.require(bytes >= 0 && bytes <= size - available, "it renewed more of its window than was used");
        available += bytes;
    }
}
