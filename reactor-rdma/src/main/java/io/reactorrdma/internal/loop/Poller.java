package io.reactorrdma.internal.loop;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.jni.NativeLibrary;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The event loop of one thread, which owns connections and listeners. An iteration runs tasks, crosses to C once to
 * post their work and collect completions, dispatches those, and serves the rings and the sockets. Where the native
 * library cannot be loaded, the thread is Java's and there are only sockets.
 *
 * <p>Of its own methods, other threads may call only {@link #shutdown} and the counts.
 */
public final class Poller extends AbstractEventLoop {
    private static final int MAX_TASKS_PER_ITERATION = 4096;

    /** For this long after a completion, sockets that are quiet are left to the kernel. */
    private static final int BUSY_ITERATIONS = 1024;

    /** A packet is found sooner in a loop of its own than in the next iteration. */
    private static final int RING_POLLS_PER_SPIN = 16;

    private final IoHandlerTable handlers = new IoHandlerTable();
    private final RingSelector rings = new RingSelector();
    private final AtomicBoolean sleeping = new AtomicBoolean();
    private final IdleStrategy idleStrategy;
    private final @Nullable NativePoller natives;

    /** With natives, null until there is a socket. */
    private @Nullable SocketSelector sockets;

    /** Plain: only the poller itself can find it equal to the current thread. */
    private @Nullable Thread thread;

    private int longestSleepMillis = Integer.MAX_VALUE;
    private boolean heapWasExhausted;
    private boolean stopping;
    private Runnable afterEnd = () -> {};
    private @Nullable Consumer<Runnable> enclosure;
    private long busyUntil;
    private long devicesBusyUntil;
    private long completionCount;
    private long sleepCount;

    private Poller(Duration spin) {
        super(System::nanoTime);
        idleStrategy = new IdleStrategy(timers, TimerQueue.nanos(spin), System::nanoTime);
        natives = NativeLibrary.isAvailable() ? new NativePoller(handlers, this::onEscaped) : null;
        sockets = natives == null ? new SocketSelector(this::onEscaped) : null;
    }

    /** Starts a poller, pinned to {@code cpu} unless that is negative. */
    public static Poller start(String name, int cpu, Duration spin) {
        Poller poller = new Poller(spin);
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        if (poller.natives != null) {
            poller.natives.start(() -> poller.run(loader), name, cpu);
        } else {
            Thread thread = new Thread(() -> poller.run(loader), name);
            thread.setDaemon(true);
            thread.start();
        }
        return poller;
    }

    @Override
    public boolean inEventLoop() {
        return Thread.currentThread() == thread;
    }

    public boolean runsOn(Thread other) {
        return other == thread;
    }

    @Override
    public boolean isBlocked() {
        return idleStrategy.lag.isBlocked();
    }

    /** Returns whether it is in a sleep from which nobody has woken it. */
    boolean isSleeping() {
        return sleeping.get();
    }

    @Override
    void wakeUp() {
        // The poller sets the flag before its last look at the queue, so one of us sees the other.
        if (sleeping.get() && sleeping.compareAndSet(true, false)) {
            if (natives != null) {
                natives.wakeUp();
            } else {
                sockets().selector().wakeup();
            }
        }
    }

    /** Ends every handler, frees all that is native, runs {@code last} and ends the thread. Call it once. */
    public void shutdown(Runnable last) {
        execute(() -> {
            afterEnd = last;
            stopping = true;
            handlers.all().forEach(handler -> SafeRunner.run(handler::onShutdown));
        });
    }

    /** Has all further iterations run inside one call of {@code around}. Only the first counts. */
    public void enclose(Consumer<Runnable> around) {
        enclosure = enclosure == null ? around : enclosure;
    }

    /** Returns whether it is too late to add a handler. */
    public boolean isStopping() {
        return stopping;
    }

    public IoHandlerTable handlers() {
        return handlers;
    }

    /** Adds a handler, unless the poller is stopping. */
    public long enlist(IoHandler handler) {
        if (stopping) {
            throw new InvalidStateException("This Rdma is disposed. Build a new one.");
        }
        return handlers.add(handler);
    }

    /** For the transports that are in C. */
    public NativePoller natives() {
        return requireNonNull(natives);
    }

    public RingSelector rings() {
        return rings;
    }

    public SocketSelector sockets() {
        if (sockets == null) {
            sockets = new SocketSelector(this::onEscaped);
            if (!natives().watch(sockets.selector())) {
                warn("This JVM's selector is not the JDK's usual one,"
                        + " so an idle poller looks at its sockets every millisecond.");
                longestSleepMillis = 1;
            }
        }
        return sockets;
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
        serve();
        Consumer<Runnable> around = enclosure;
        if (around != null) {
            SafeRunner.run(() -> around.accept(this::serve));
            serve(); // in case that has failed
        }
        runTasks(Integer.MAX_VALUE);
        tasks.close();
        runTasks(Integer.MAX_VALUE);
        while (hasCoalesced()) {
            runCoalesced();
        }
        timers.clear();
        if (sockets != null) {
            sockets.close();
        }
        if (natives != null) {
            natives.close();
        }
        SafeRunner.run(afterEnd);
        PollerThreads.remove(current);
    }

    /** Iterates until the end, or until there is an enclosure to enter. */
    private void serve() {
        boolean isEnclosed = enclosure != null;
        boolean didWork = false;
        while ((!stopping || !handlers.isEmpty()) && (isEnclosed || enclosure == null)) {
            try {
                didWork = iterate(didWork);
            } catch (Throwable e) {
                onEscaped(e);
            }
        }
    }

    @Override
    void onEscaped(Throwable thrown) {
        SafeRunner.report(thrown);
        heapWasExhausted |= thrown instanceof OutOfMemoryError;
    }

    private boolean iterate(boolean didWork) throws IOException {
        if (heapWasExhausted) {
            heapWasExhausted = false;
            handlers.onHeapExhausted();
        }
        int wait = idleStrategy.next(didWork);
        tasks.refill();
        boolean ran = runTasks(MAX_TASKS_PER_ITERATION);
        ran |= runCoalesced();

        SocketSelector open = sockets;
        boolean attentive = open != null && (natives == null || open.isAttentive(natives.iteration() < busyUntil));
        if (open != null && !attentive && !open.cool()) {
            attentive = true;
        }
        boolean spins = wait == IdleStrategy.NO_WAIT && !attentive && !hasCoalesced() && tasks.isEmpty();
        int count = wait > 0
                ? pollOrSleep(ran, wait)
                : poll(spins && rings.isEmpty() ? IdleStrategy.SPIN : Math.max(wait, IdleStrategy.NO_WAIT));
        boolean found = natives != null && dispatch(natives, count, spins);
        boolean mustSelect = (natives == null || longestSleepMillis == 1) ? wait >= 0 : natives.areSocketsReady();
        if (open != null && (attentive || mustSelect)) {
            found |= open.poll(mustSelect);
        }
        if (wait == IdleStrategy.YIELD && !found) {
            idleStrategy.yieldCpu();
        }
        return ran || found;
    }

    private boolean pollRings(NativePoller polled, boolean spins) {
        int found = rings.poll();
        for (int i = 1; found == 0 && spins && i < RING_POLLS_PER_SPIN && !rings.isEmpty() && tasks.isEmpty(); i++) {
            IdleStrategy.pause();
            found = rings.poll();
        }
        if (found > 0) {
            completionCount += found;
            busyUntil = polled.iteration() + BUSY_ITERATIONS;
        }
        return found > 0;
    }

    private int poll(int wait) {
        return natives == null ? 0 : natives.poll(wait);
    }

    private int pollOrSleep(boolean ran, int millis) throws IOException {
        sleeping.set(true);
        boolean idle = !ran
                && !stopping
                && !heapWasExhausted
                && tasks.isEmpty()
                && !hasCoalesced()
                && (sockets == null || sockets.cool())
                && rings.arm();
        if (idle) {
            idleStrategy.lag.onSleep(++sleepCount);
        }
        if (idle && natives == null) {
            sockets().sleep(millis);
        }
        int count = poll(idle ? Math.min(millis, longestSleepMillis) : IdleStrategy.CHECK_EVENTS);
        sleeping.set(false);
        rings.disarm();
        if (idle) {
            idleStrategy.lag.onClock(System.nanoTime());
        }
        return count;
    }

    private boolean dispatch(NativePoller polled, int count, boolean spins) {
        if (count > 0) {
            completionCount += count;
            busyUntil = polled.iteration() + BUSY_ITERATIONS;
            devicesBusyUntil = busyUntil;
            polled.dispatchCompletions(count);
        }
        boolean found = pollRings(polled, spins && polled.iteration() >= devicesBusyUntil);
        if (polled.hasEvents()) {
            // Replies first: the event is most often just the doorbell for what was dispatched above.
            runCoalesced();
            polled.post();
            polled.dispatchEvents();
        }
        return found || count > 0 || polled.hasEvents();
    }
}
