package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.wire.Frames;

/** How many bytes of messages the peer has sent that we have not renewed, and how many of those we could. */
final class ReceiveWindow {
    private final int size;
    private int used;
    private int wanted;

    /** Negative while more is held back than has been consumed. */
    private long consumed;

    ReceiveWindow(int size) {
        this.size = size;
    }

    int size() {
        return size;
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

    void setWanted(long bytes) {
        Frames.require(bytes >= 0 && bytes <= size, "it wants more than our window");
        wanted = (int) bytes;
    }

    void consume(int bytes) {
        consumed += bytes;
    }

    /** Takes back bytes that counted as consumed, and may have been renewed. Later renewals make up for them. */
    void holdBack(long bytes) {
        consumed -= bytes;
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
        return consumed >= size / 4 || (consumed > 0 && (used == size || wanted > room()));
    }

    /** Returns the bytes to renew, which now are. */
    int renew() {
        int renewed = renewable();
        used -= renewed;
        consumed -= renewed;
        return renewed;
    }
}
