package io.reactorrdma.internal.loop;

import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Event;

/** What a poller dispatches to by id, and waits for before it ends. Called on the poller. */
public interface IoHandler {
    /** Handles the record that {@code records} is at. */
    default void onCompletion(CompletionRecords records) {}

    default void onEvent(Event event) {}

    /**
     * The heap ran out in the middle of work that may have been this handler's. Whatever cannot go on whole must fail.
     * If this throws that error again, it is called again.
     */
    default void onHeapExhausted() {}

    /** The poller is stopping, and waits for this handler to remove itself. */
    void onShutdown();
}
