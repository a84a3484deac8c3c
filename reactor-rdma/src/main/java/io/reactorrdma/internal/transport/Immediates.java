package io.reactorrdma.internal.transport;

/** The way of a native write's immediate to the peer, which a channel keeps in order with its packets. */
public interface Immediates {
    /** Makes room for one, and returns false for not now. The write and {@link #attach} follow at once. */
    boolean reserve();

    /** Sends the immediate behind the write that was posted last. */
    void attach(int value);
}
