package io.reactorrdma.internal.loop;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Where threads meet a poller: any thread pushes onto a stack, and the poller takes it whole and reverses it. */
final class TaskQueue {
    private static final Task CLOSED = Task.of(() -> {});

    private final AtomicReference<@Nullable Task> top = new AtomicReference<>();

    /** Taken and not yet run, oldest first. The poller's alone. */
    private @Nullable Task taken;

    /** Returns false if the queue is closed, or holds {@code limit} tasks. */
    boolean offer(Task task, int limit) {
        while (true) {
            Task below = top.get();
            int depth = below == null ? 0 : below.depth;
            if (below == CLOSED || depth >= limit) {
                return false;
            }
            task.nextTask = below;
            task.depth = depth + 1;
            if (top.compareAndSet(below, task)) {
                return true;
            }
        }
    }

    /** On the poller. */
    boolean isEmpty() {
        return taken == null && top.get() == null;
    }

    boolean isClosed() {
        return top.get() == CLOSED;
    }

    /** Makes the tasks offered so far available to {@link #poll}, unless earlier ones still are. */
    void refill() {
        if (taken == null && top.get() != null) {
            take(null);
        }
    }

    /** Refuses further tasks, and makes the last ones available. No earlier ones may be. */
    void close() {
        take(CLOSED);
    }

    private void take(@Nullable Task replacement) {
        Task task = top.getAndSet(replacement);
        while (task != null) {
            Task below = task.nextTask;
            task.nextTask = taken;
            taken = task;
            task = below;
        }
    }

    @Nullable
    Task poll() {
        Task task = taken;
        if (task != null) {
            taken = task.nextTask;
            task.nextTask = null;
        }
        return task;
    }
}
