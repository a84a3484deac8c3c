package io.reactorrdma.internal.loop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/** The tasks and timers of an event loop. A subclass has the thread, and runs them. */
abstract class AbstractEventLoop implements EventLoop {
    private static final Logger LOG = Loggers.getLogger(EventLoop.class);

    static {
        SafeRunner.prepare();
    }

    final TaskQueue tasks = new TaskQueue();
    final TimerQueue timers;
    private final LongSupplier clock;
    private final ByteBuffer scratch = ByteBuffer.allocate(SCRATCH).order(LITTLE_ENDIAN);
    private final LogThrottle warnings = new LogThrottle();
    private @Nullable Coalesced firstCoalesced;
    private @Nullable Coalesced lastCoalesced;
    private long taskCount;

    /** It is its own queue node. */
    private final class Coalesced implements CoalescedTask {
        final Runnable action;
        boolean scheduled;

        @Nullable
        Coalesced next;

        Coalesced(Runnable action) {
            this.action = action;
        }

        @Override
        public void schedule() {
            if (scheduled) {
                return;
            }
            scheduled = true;
            if (lastCoalesced == null) {
                firstCoalesced = this;
            } else {
                lastCoalesced.next = this;
            }
            lastCoalesced = this;
        }
    }

    AbstractEventLoop(LongSupplier clock) {
        this.clock = clock;
        timers = new TimerQueue(clock);
    }

    /** On any thread: a task has been queued. */
    abstract void wakeUp();

    /** Subscribers and users' tasks have guards of their own, so this has cut short work of ours, for anybody. */
    abstract void onEscaped(Throwable thrown);

    @Override
    public final ByteBuffer scratch() {
        return scratch;
    }

    @Override
    public final long nanoTime() {
        return clock.getAsLong();
    }

    @Override
    public final boolean hasEnded() {
        return tasks.isClosed();
    }

    @Override
    public final boolean canRunNow() {
        return inEventLoop() && tasks.isEmpty();
    }

    @Override
    public final boolean execute(Runnable action) {
        return offer(Task.of(action), Integer.MAX_VALUE);
    }

    @Override
    public final void executeInOrder(Runnable action) {
        submit(Task.of(action), Integer.MAX_VALUE);
    }

    @Override
    public final boolean submit(Task task, int limit) {
        if (canRunNow()) {
            task.run();
            return true;
        }
        return offer(task, limit);
    }

    @Override
    public final boolean offer(Task task, int limit) {
        boolean taken = tasks.offer(task, limit);
        if (taken) {
            wakeUp();
        }
        return taken;
    }

    @Override
    public final ScheduledTask schedule(Duration delay, Runnable action) {
        return timers.after(delay, action);
    }

    @Override
    public final ScheduledTask scheduleOnBeat(Duration period, Runnable action) {
        return timers.onBeat(period, action);
    }

    @Override
    public final CoalescedTask coalesce(Runnable action) {
        return new Coalesced(action);
    }

    @Override
    public void warn(String line) {
        warnings.log(LOG::warn, line);
    }

    public final long taskCount() {
        return taskCount;
    }

    /** Runs tasks that were there at the last refill, and returns whether there were any. */
    final boolean runTasks(int limit) {
        int count = 0;
        Task task;
        while (count < limit && (task = tasks.poll()) != null) {
            count++;
            try {
                task.run();
            } catch (Throwable e) {
                onEscaped(e);
            }
        }
        taskCount += count;
        return count > 0;
    }

    final boolean hasCoalesced() {
        return firstCoalesced != null;
    }

    /** Returns whether there were any. What they schedule in turn waits for the next call. */
    final boolean runCoalesced() {
        Coalesced task = firstCoalesced;
        boolean any = task != null;
        firstCoalesced = null;
        lastCoalesced = null;
        while (task != null) {
            Coalesced next = task.next;
            task.next = null;
            task.scheduled = false;
            try {
                task.action.run();
            } catch (Throwable e) {
                onEscaped(e);
            }
            task = next;
        }
        return any;
    }
}
