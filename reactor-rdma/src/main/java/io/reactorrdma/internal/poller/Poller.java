package io.reactorrdma.internal.poller;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.WorkRecords;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One native thread that owns links and listeners. A pass runs tasks and deferred actions, crosses to C once to post
 * their work and collect completions, and dispatches those.
 *
 * <p>Other threads may call only {@link #execute}, {@link #offer}, {@link #submit}, {@link #shutdown} and the queries.
 */
public final class Poller {
    /** The most operations and scheduled tasks that may wait for a poller that has fallen behind. */
    public static final int MAX_QUEUED = 1 << 20;

    private static final int EVENTS_READY = 1 << 16;
    private static final int CPU_SHARED = 1 << 17;
    private static final int CPU_TAKEN = 1 << 18;
    private static final int MAX_EVENTS_PER_PASS = 16;
    private static final int MAX_TASKS_PER_PASS = 4096;

    static {
        Guard.prepare();
    }

    private final TaskQueue tasks = new TaskQueue();
    private final Timers timers = new Timers();
    private final Handlers handlers = new Handlers();
    private final AtomicBoolean sleeping = new AtomicBoolean();
    private final LogThrottle warnings = new LogThrottle();
    private final Watchdog watchdog;
    private final Idler idler;
    private final long handle;
    private final ByteBuffer shared;
    private final WorkRecords work;
    private final CompletionRecords completions;

    /** Plain: only the poller itself can find it equal to the current thread. */
    private @Nullable Thread thread;

    /** Guarded by this, so that nobody wakes a freed handle. */
    private boolean freed;

    private @Nullable Deferred firstDeferred;
    private @Nullable Deferred lastDeferred;
    private boolean heapWasExhausted;
    private boolean stopping;
    private boolean onLastCompletion;
    private Runnable afterEnd = () -> {};
    private long turn;
    private long lastEmptyingTurn;
    private long completionCount;
    private long taskCount;
    private long sleepCount;

    private Poller(Duration spin, Watchdog watchdog) {
        this.watchdog = watchdog;
        idler = new Idler(timers, Timers.nanos(spin), System::nanoTime);
        handle = Errno.check(Natives.pollerOpen(), "create a poller");
        shared = Natives.pollerRecords(handle);
        work = new WorkRecords(shared);
        completions = new CompletionRecords(shared);
    }

    /** Starts a poller, pinned to {@code cpu} unless that is negative. */
    public static Poller start(String name, int cpu, Duration spin, Watchdog watchdog) {
        Poller poller = new Poller(spin, watchdog);
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        int error = Natives.threadStart(() -> poller.run(loader), name.getBytes(US_ASCII), cpu);
        if (error < 0) {
            poller.free();
            if (error == Errno.EINVAL && cpu >= 0) {
                throw new InvalidArgumentException("Cannot pin a poller to CPU " + cpu
                        + ". Choose one that this process may use: see Cpus_allowed_list in /proc/self/status.");
            }
            Errno.check(error, "start a poller thread");
        }
        return poller;
    }

    public boolean isCurrent() {
        return Thread.currentThread() == thread;
    }

    /** Returns whether this is the poller and no task waits, so that acting now overtakes nothing. */
    public boolean canRunNow() {
        return isCurrent() && tasks.isEmpty();
    }

    /** Queues an action of our own, which no limit refuses. Returns false if the poller has ended. */
    public boolean execute(Runnable action) {
        return enqueue(Task.of(action), Integer.MAX_VALUE);
    }

    /** Queues a task. Returns false if the poller has ended, or {@code limit} tasks wait. */
    public boolean offer(Task task, int limit) {
        return enqueue(task, limit);
    }

    /** Like {@link #offer}, but runs the task at once where that keeps the order. */
    public boolean submit(Task task, int limit) {
        if (canRunNow()) {
            task.run();
            return true;
        }
        return enqueue(task, limit);
    }

    private boolean enqueue(Task task, int limit) {
        if (!tasks.offer(task, limit)) {
            return false;
        }
        // The poller sets the flag before its last look at the queue, so one of us sees the other.
        if (sleeping.get() && sleeping.compareAndSet(true, false)) {
            wake();
        }
        return true;
    }

    private synchronized void wake() {
        if (!freed) {
            Natives.pollerWake(handle);
        }
    }

    private synchronized void free() {
        freed = true;
        Natives.pollerClose(handle);
    }

    /** Ends every handler, frees all that is native, runs {@code last} and ends the thread. Call it once. */
    public void shutdown(Runnable last) {
        execute(() -> {
            afterEnd = last;
            stopping = true;
            handlers.all().forEach(handler -> Guard.run(handler::onShutdown));
        });
    }

    public boolean hasEnded() {
        return tasks.isClosed();
    }

    /** Returns whether it is too late to add a handler. */
    public boolean isStopping() {
        return stopping;
    }

    public Watchdog watchdog() {
        return watchdog;
    }

    /** Returns what limits the warnings about operations that wait. */
    public LogThrottle warnings() {
        return warnings;
    }

    public Timers timers() {
        return timers;
    }

    public Handlers handlers() {
        return handlers;
    }

    public long openChannel(long transport) {
        return Errno.check(Natives.pollerOpenChannel(handle, transport), "open a connection manager");
    }

    public long openCq(long domain, int depth) {
        return Errno.check(Natives.pollerOpenCq(handle, domain, depth), "create a completion queue");
    }

    public void closeCq(long cq) {
        Natives.pollerCloseCq(handle, cq);
    }

    /** Returns the work records, with room for one more. */
    public WorkRecords work() {
        if (work.isFull()) {
            post();
        }
        return work;
    }

    /** Posts the work written so far, ahead of the next turn. */
    public void post() {
        Natives.pollerPost(handle, work.take());
    }

    /** Returns whether the completion that is being dispatched is the last of its turn. */
    public boolean isOnLastCompletion() {
        return onLastCompletion;
    }

    /** Returns the number of the last turn that left no completion behind. */
    public long lastEmptyingTurn() {
        return lastEmptyingTurn;
    }

    /** Returns the number of the last turn. */
    public long turn() {
        return turn;
    }

    void defer(Deferred action) {
        if (lastDeferred == null) {
            firstDeferred = action;
        } else {
            lastDeferred.next = action;
        }
        lastDeferred = action;
    }

    public long completionCount() {
        return completionCount;
    }

    public long taskCount() {
        return taskCount;
    }

    public Lag lag() {
        return idler.lag;
    }

    public long sleepCount() {
        return sleepCount;
    }

    private void run(@Nullable ClassLoader loader) {
        Thread current = Thread.currentThread();
        thread = current;
        current.setContextClassLoader(loader);
        PollerThreads.add(current);
        watchdog.watch(this, current);
        boolean didWork = false;
        while (!stopping || !handlers.isEmpty()) {
            try {
                didWork = pass(didWork);
            } catch (Throwable e) {
                onEscaped(e);
            }
        }
        runTasks(Integer.MAX_VALUE);
        tasks.close();
        runTasks(Integer.MAX_VALUE);
        while (firstDeferred != null) {
            runDeferred();
        }
        timers.clear();
        free();
        Guard.run(afterEnd);
        PollerThreads.remove(current);
    }

    /** Subscribers and users' tasks have guards of their own, so this has cut short work of ours, for anybody. */
    private void onEscaped(Throwable thrown) {
        Guard.report(thrown);
        heapWasExhausted |= thrown instanceof OutOfMemoryError;
    }

    private boolean pass(boolean didWork) {
        if (heapWasExhausted) {
            heapWasExhausted = false;
            handlers.onHeapExhausted();
        }
        int wait = idler.next(didWork);
        tasks.refill();
        boolean ran = runTasks(MAX_TASKS_PER_PASS);
        ran |= runDeferred();
        if (wait == Idler.NO_WAIT && firstDeferred == null && tasks.isEmpty()) {
            wait = Idler.SPIN;
        }
        int result = wait > 0 ? turnOrSleep(ran, wait) : Natives.pollerTurn(handle, work.take(), wait);
        if ((result & CPU_SHARED) != 0) {
            result &= ~CPU_SHARED;
            idler.onCpuShared();
        } else if ((result & CPU_TAKEN) != 0) {
            result &= ~CPU_TAKEN;
            idler.onCpuTaken();
        }
        int count = result & ~EVENTS_READY;
        turn++;
        lastEmptyingTurn = count < WorkRecords.CAPACITY ? turn : lastEmptyingTurn;
        dispatchCompletions(count);
        if (result != count) {
            // Replies first: the event is most often just the doorbell for what was dispatched above.
            runDeferred();
            post();
            dispatchEvents();
        }
        return ran || result != 0;
    }

    private int turnOrSleep(boolean ran, int millis) {
        sleeping.set(true);
        boolean idle = !ran && !stopping && !heapWasExhausted && tasks.isEmpty() && firstDeferred == null;
        if (idle) {
            sleepCount++;
            idler.lag.onSleep();
        }
        int result = Natives.pollerTurn(handle, work.take(), idle ? millis : Idler.CHECK_EVENTS);
        sleeping.set(false);
        if (idle) {
            idler.lag.onClock(System.nanoTime());
        }
        return result;
    }

    private boolean runTasks(int limit) {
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

    /** What these actions defer in turn waits for the next pass. */
    private boolean runDeferred() {
        Deferred action = firstDeferred;
        boolean any = action != null;
        firstDeferred = null;
        lastDeferred = null;
        while (action != null) {
            Deferred next = action.next;
            action.next = null;
            try {
                action.run();
            } catch (Throwable e) {
                onEscaped(e);
            }
            action = next;
        }
        return any;
    }

    private void dispatchCompletions(int count) {
        completionCount += count;
        for (int i = 0; i < count; i++) {
            completions.moveTo(i);
            onLastCompletion = i == count - 1;
            Handler handler = handlers.find(completions.endpointId());
            if (handler != null) {
                try {
                    handler.onCompletion(completions);
                } catch (Throwable e) {
                    onEscaped(e);
                }
            }
        }
    }

    private void dispatchEvents() {
        for (int i = 0; i < MAX_EVENTS_PER_PASS && Natives.pollerNextEvent(handle); i++) {
            Event event = Event.read(shared);
            Handler handler = handlers.find(event.id());
            if (handler != null) {
                handler.onEvent(event);
            }
        }
    }
}
