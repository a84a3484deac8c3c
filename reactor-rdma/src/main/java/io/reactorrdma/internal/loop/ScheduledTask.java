package io.reactorrdma.internal.loop;

/** An action that waits for its time. */
public interface ScheduledTask {
    /** On its loop. It does nothing if the action has run. */
    void cancel();
}
