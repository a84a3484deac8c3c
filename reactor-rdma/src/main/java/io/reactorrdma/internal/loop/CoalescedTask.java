package io.reactorrdma.internal.loop;

/** An action that runs once before its loop next posts work, however often it was scheduled. */
public interface CoalescedTask {
    /** On its loop. It allocates nothing, and so works on a full heap. */
    void schedule();
}
