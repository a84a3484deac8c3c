package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.wire.Frames;

/** How many bytes of messages the peer has sent that we have not renewed, and how many of those we could. */
final class ReceiveWindow {
    private final int size;
    private int used;
    private int consumed;
    private int wanted;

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

    /** Returns whether a renewal is worth a transfer of its own: it is large, or the sender has nothing left. */
    boolean isDue() {
        return consumed >= size / 4 || (consumed > 0 && (used == size || wanted > room()));
    }

    /** Returns the bytes to renew, which now are. */
    int renew() {
        int renewed = consumed;
        used -= renewed;
        consumed = 0;
        return renewed;
    }
}
