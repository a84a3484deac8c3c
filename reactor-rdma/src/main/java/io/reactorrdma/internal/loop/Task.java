package io.reactorrdma.internal.loop;

import org.jspecify.annotations.Nullable;

/** Something for a poller to run. It is its own queue node, so queueing allocates nothing. */
public abstract class Task {
    @Nullable
    Task nextTask;

    /** How many tasks were queued with this one when it joined. */
    int depth;

    protected abstract void run();

    public static Task of(Runnable action) {
        return new Task() {
            @Override
            protected void run() {
                action.run();
            }
        };
    }
}
