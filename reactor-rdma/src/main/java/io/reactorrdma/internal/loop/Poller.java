package io.reactorrdma.internal.loop;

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
 * The event loop of one native thread, which owns queue pairs and listeners. An iteration runs tasks, crosses to C once
 * to post their work and collect completions, and dispatches those.
 *
 * <p>Of its own methods, other threads may call only {@link #shutdown} and the counts.
 */
public final class Poller extends AbstractEventLoop {
    private static final int EVENTS_READY = 1 << 16;
    private static final int CPU_SHARED = 1 << 17;
    private static final int CPU_TAKEN = 1 << 18;
    private static final int MAX_EVENTS_PER_ITERATION = 16;
    private static final int MAX_TASKS_PER_ITERATION = 4096;

    private final IoHandlerTable handlers = new IoHandlerTable();
    private final AtomicBoolean sleeping = new AtomicBoolean();

    private final IdleStrategy idleStrategy;
    private final long handle;
    private final ByteBuffer shared;
    private final WorkRecords work;
    private final CompletionRecords completions;

    /** Plain: only the poller itself can find it equal to the current thread. */
    private @Nullable Thread thread;

    /** Guarded by this, so that nobody wakes a freed handle. */
    private boolean freed;

    private boolean heapWasExhausted;
    private boolean stopping;
    private boolean onLastCompletion;
    private Runnable afterEnd = () -> {};
    private long iteration;
    private long lastEmptyingIteration;
    private long completionCount;

    private long sleepCount;

    private Poller(Duration spin) {
        super(System::nanoTime);
        idleStrategy = new IdleStrategy(timers, TimerQueue.nanos(spin), System::nanoTime);
        handle = Errno.check(Natives.pollerOpen(), "create a poller");
        shared = Natives.pollerRecords(handle);
        work = new WorkRecords(shared);
        completions = new CompletionRecords(shared);
    }

    /** Starts a poller, pinned to {@code cpu} unless that is negative. */
    public static Poller start(String name, int cpu, Duration spin) {
        Poller poller = new Poller(spin);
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

    @Override
    public boolean inEventLoop() {
        return Thread.currentThread() == thread;
    }

    @Override
    public boolean isBlocked() {
        return idleStrategy.lag.isBlocked();
    }

    @Override
    void wakeUp() {
        // The poller sets the flag before its last look at the queue, so one of us sees the other.
        if (sleeping.get() && sleeping.compareAndSet(true, false)) {
            interruptSleep();
        }
    }

    private synchronized void interruptSleep() {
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
            handlers.all().forEach(handler -> SafeRunner.run(handler::onShutdown));
        });
    }

    /** Returns whether it is too late to add a handler. */
    public boolean isStopping() {
        return stopping;
    }

    public IoHandlerTable handlers() {
        return handlers;
    }

    public long openEventChannel(long transport) {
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

    /** Posts the work written so far, ahead of the next iteration. */
    public void post() {
        Natives.pollerPost(handle, work.take());
    }

    /** Returns whether the completion that is being dispatched is the last of its iteration. */
    public boolean isOnLastCompletion() {
        return onLastCompletion;
    }

    /** Returns the number of the last iteration that left no completion behind. */
    public long lastEmptyingIteration() {
        return lastEmptyingIteration;
    }

    /** Returns the number of the last iteration. */
    public long iteration() {
        return iteration;
    }

    public long completionCount() {
        return completionCount;
    }

    public LoopLag lag() {
        return idleStrategy.lag;
    }

    public long sleepCount() {
        return sleepCount;
    }

    private void run(@Nullable ClassLoader loader) {
        Thread current = Thread.currentThread();
        thread = current;
        current.setContextClassLoader(loader);
        PollerThreads.add(current);
        idleStrategy.lag.setThread(current);
        boolean didWork = false;
        while (!stopping || !handlers.isEmpty()) {
            try {
                didWork = iterate(didWork);
            } catch (Throwable e) {
                onEscaped(e);
            }
        }
        runTasks(Integer.MAX_VALUE);
        tasks.close();
        runTasks(Integer.MAX_VALUE);
        while (hasCoalesced()) {
            runCoalesced();
        }
        timers.clear();
        free();
        SafeRunner.run(afterEnd);
        PollerThreads.remove(current);
    }

    @Override
    void onEscaped(Throwable thrown) {
        SafeRunner.report(thrown);
        heapWasExhausted |= thrown instanceof OutOfMemoryError;
    }

    private boolean iterate(boolean didWork) {
        if (heapWasExhausted) {
            heapWasExhausted = false;
            handlers.onHeapExhausted();
        }
        int wait = idleStrategy.next(didWork);
        tasks.refill();
        boolean ran = runTasks(MAX_TASKS_PER_ITERATION);
        ran |= runCoalesced();
        if (wait == IdleStrategy.NO_WAIT && !hasCoalesced() && tasks.isEmpty()) {
            wait = IdleStrategy.SPIN;
        }
        int result = wait > 0 ? pollOrSleep(ran, wait) : Natives.pollerPoll(handle, work.take(), wait);
        if ((result & CPU_SHARED) != 0) {
            result &= ~CPU_SHARED;
            idleStrategy.onCpuShared();
        } else if ((result & CPU_TAKEN) != 0) {
            result &= ~CPU_TAKEN;
            idleStrategy.onCpuTaken();
        }
        int count = result & ~EVENTS_READY;
        iteration++;
        lastEmptyingIteration = count < WorkRecords.CAPACITY ? iteration : lastEmptyingIteration;
        dispatchCompletions(count);
        if (result != count) {
            // Replies first: the event is most often just the doorbell for what was dispatched above.
            runCoalesced();
            post();
            dispatchEvents();
        }
        return ran || result != 0;
    }

    private int pollOrSleep(boolean ran, int millis) {
        sleeping.set(true);
        boolean idle = !ran && !stopping && !heapWasExhausted && tasks.isEmpty() && !hasCoalesced();
        if (idle) {
            sleepCount++;
            idleStrategy.lag.onSleep();
        }
        int result = Natives.pollerPoll(handle, work.take(), idle ? millis : IdleStrategy.CHECK_EVENTS);
        sleeping.set(false);
        if (idle) {
            idleStrategy.lag.onClock(System.nanoTime());
        }
        return result;
    }

    private void dispatchCompletions(int count) {
        completionCount += count;
        for (int i = 0; i < count; i++) {
            completions.moveTo(i);
            onLastCompletion = i == count - 1;
            IoHandler handler = handlers.find(completions.endpointId());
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
        for (int i = 0; i < MAX_EVENTS_PER_ITERATION && Natives.pollerNextEvent(handle); i++) {
            Event event = Event.read(shared);
            IoHandler handler = handlers.find(event.id());
            if (handler != null) {
                handler.onEvent(event);
            }
        }
    }
}
