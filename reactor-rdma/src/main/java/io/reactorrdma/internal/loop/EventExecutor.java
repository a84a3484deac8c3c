package io.reactorrdma.internal.loop;

import java.time.Duration;

/** One thread and its clock. Timers and coalesced tasks are for that thread only; the rest is for any. */
public interface EventExecutor {
    /** Returns the time of its timers. Only differences mean anything. */
    long nanoTime();

    boolean inEventLoop();

    /** Returns whether it takes no more tasks. */
    boolean hasEnded();

    /** Returns whether one task has kept it for two seconds. */
    boolean isBlocked();

    /** Queues an action of the library's own, which no limit refuses. Returns false if the loop has ended. */
    boolean execute(Runnable action);

    /** Like {@link #execute}, but runs the action at once where it would overtake no task. */
    void executeInOrder(Runnable action);

    ScheduledTask schedule(Duration delay, Runnable action);

    /** Runs an action on a multiple of {@code period}, at least half of one from now: those of many then wake once. */
    ScheduledTask scheduleOnBeat(Duration period, Runnable action);

    CoalescedTask coalesce(Runnable action);

    /** Logs a warning, unless many have come lately. */
    void warn(String line);
}
