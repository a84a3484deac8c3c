package io.reactorrdma.internal.loop;

import java.nio.ByteBuffer;

/** An executor that also takes users' tasks, of which only so many may wait. */
public interface EventLoop extends EventExecutor {
    /** The most operations and scheduled tasks that may wait for a loop that has fallen behind. */
    int MAX_QUEUED = 1 << 20;

    int SCRATCH = 4 << 10;

    /** Returns a little-endian heap buffer of {@link #SCRATCH} bytes, for use within one event. */
    ByteBuffer scratch();

    /** Returns whether this is the loop's thread and no task waits, so that acting now overtakes nothing. */
    boolean canRunNow();

    /** Queues a task. Returns false if the loop has ended, or {@code limit} tasks wait. */
    boolean offer(Task task, int limit);

    /** Like {@link #offer}, but runs the task at once where that keeps the order. */
    boolean submit(Task task, int limit);
}
