package io.reactorrdma.internal.protocol.message;

/** A stream with an encoder, as those of its messages see it that have to wait. */
public interface EncodedStream {
    /** Returns whether no more may be sent. Any thread. */
    boolean isOver();

    /** Returns whether this is the loop, with no task that a message would overtake. */
    boolean mayGoNow();

    /** On the loop: returns whether the publisher will emit no more. */
    boolean hasSourceEnded();

    /** On the emitting thread: one more waits. */
    void onQueued();

    /** On the loop: something may have reached the peer. */
    void onBegun();

    /** On the loop: so many no longer wait. */
    void onTaken(int count);

    /** Some will never be sent. */
    void onLost(Throwable why);
}
