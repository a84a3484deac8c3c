package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.wire.Frames;

/** How many bytes of messages the peer takes before it must consume some. */
final class SendWindow {
    private final int size;
    private int available;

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
        return available >= Math.min(length + Frames.MESSAGE_COST, size / 2);
    }

    void take(int bytes) {
        available -= bytes;
    }

    void renew(int bytes) {
        Frames.require(bytes >= 0 && bytes <= size - available, "it renewed more of its window than was used");
        available += bytes;
    }
}
