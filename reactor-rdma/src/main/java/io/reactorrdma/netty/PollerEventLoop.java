package io.reactorrdma.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelPromise;
import io.netty.channel.IoEventLoop;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoHandle;
import io.netty.util.concurrent.AbstractScheduledEventExecutor;
import io.netty.util.concurrent.DefaultPromise;
import io.netty.util.concurrent.FastThreadLocalThread;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.GlobalEventExecutor;
import io.netty.util.concurrent.Promise;
import io.netty.util.concurrent.ScheduledFuture;
import io.netty.util.internal.ThreadExecutorMap;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.loop.Task;
import io.reactorrdma.internal.stream.ByteStream;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * A poller as one of Netty's event loops, for our channels and its own NIO ones. Shutting it down leaves the poller
 * running.
 */
final class PollerEventLoop extends AbstractScheduledEventExecutor implements IoEventLoop {
    private static final Logger LOG = Loggers.getLogger(RdmaEventLoopGroup.class);
    private static final LogThrottle MISMATCHES = new LogThrottle();
    private static final Duration SHUTDOWN_BEAT = Duration.ofMillis(5);
    private static final long NO_DEADLINE = -1;

    private enum State {
        RUNNING,
        SHUTTING_DOWN,
        SHUTDOWN
    }

    private final RdmaEventLoopGroup group;
    private final PollerContext pollerContext;
    private final Poller poller;
    private final AtomicReference<State> state = new AtomicReference<>(State.RUNNING);
    private final Promise<@Nullable Void> terminated = new DefaultPromise<>(GlobalEventExecutor.INSTANCE);

    // The poller's.
    private final Set<NioRegistration> registrations = new HashSet<>();
    private long handlerId;
    private ScheduledTask timer = () -> {};
    private long timerDeadline = NO_DEADLINE;
    private int openStreams;
    private boolean hasWorked;

    PollerEventLoop(RdmaEventLoopGroup group, PollerContext pollerContext) {
        super(group);
        this.group = group;
        this.pollerContext = pollerContext;
        poller = pollerContext.poller();
    }

    void start() {
        if (!poller.execute(this::attach)) {
            onTerminated();
        }
    }

    /** Netty's allocators keep their caches only on a thread that is known to be an event loop, and to clean up. */
    private void attach() {
        if (poller.isStopping()) {
            onTerminated();
            return;
        }
        handlerId = poller.enlist(new io.reactorrdma.internal.loop.IoHandler() {
            @Override
            public void onShutdown() {
                state.compareAndSet(State.RUNNING, State.SHUTTING_DOWN);
                new Shutdown(0, TimeUnit.SECONDS.toNanos(1)).run();
            }
        });
        poller.enclose(FastThreadLocalThread::runWithFastThreadLocal);
        ThreadExecutorMap.setCurrentExecutor(this);
    }

    /** Netty's own error has no remedy. Returns what it is given. */
    static boolean explainUnless(boolean isCompatible) {
        if (!isCompatible) {
            MISMATCHES.log(
                    LOG::warn,
                    "An RDMA channel was given a loop that it cannot run on. Give its bootstrap or builder"
                            + " RdmaEventLoopGroup.create(rdma), with the same Rdma for a server's boss and worker.");
        }
        return isCompatible;
    }

    PollerContext pollerContext() {
        return pollerContext;
    }

    @Override
    public RdmaEventLoopGroup parent() {
        return group;
    }

    @Override
    public IoEventLoop next() {
        return this;
    }

    @Override
    public boolean inEventLoop(Thread thread) {
        return poller.runsOn(thread);
    }

    @Override
    public void execute(Runnable action) {
        requireNonNull(action, "task");
        Task task = new Task() {
            @Override
            protected void run() {
                hasWorked = true;
                safeExecute(action);
                armTimer(); // That may have been a scheduled task on its way here.
            }
        };
        if (isShutdown() || !poller.offer(task, io.reactorrdma.internal.loop.EventLoop.MAX_QUEUED)) {
            throw new RejectedExecutionException(
                    isShutdown() ? "This event loop has been shut down." : "A million tasks wait for this event loop.");
        }
    }

    @Override
    public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
        return armed(super.schedule(task, delay, unit));
    }

    @Override
    public <V> ScheduledFuture<V> schedule(Callable<V> task, long delay, TimeUnit unit) {
        return armed(super.schedule(task, delay, unit));
    }

    @Override
    public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, long delay, long period, TimeUnit unit) {
        return armed(super.scheduleAtFixedRate(task, delay, period, unit));
    }

    @Override
    public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, long first, long delay, TimeUnit unit) {
        return armed(super.scheduleWithFixedDelay(task, first, delay, unit));
    }

    private <V> ScheduledFuture<V> armed(ScheduledFuture<V> task) {
        if (inEventLoop()) {
            armTimer();
        }
        return task;
    }

    /** One timer of the poller's stands for the earliest of Netty's. */
    private void armTimer() {
        long deadline = nextScheduledTaskDeadlineNanos();
        if (deadline != NO_DEADLINE && (timerDeadline == NO_DEADLINE || deadline < timerDeadline)) {
            timer.cancel();
            timerDeadline = deadline;
            timer = poller.schedule(Duration.ofNanos(Math.max(1, deadline - ticker().nanoTime())), this::runScheduled);
        }
    }

    /** The poller looks at its timers when it is about to sleep, so as a task it sees what they leave to do. */
    private void runScheduled() {
        poller.execute(() -> {
            long now = ticker().nanoTime();
            for (Runnable due = pollScheduledTask(now); due != null; due = pollScheduledTask(now)) {
                safeExecute(due);
            }
            timerDeadline = NO_DEADLINE;
            armTimer();
        });
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(Channel channel) {
        PollerEventLoop loop = group.loopFor(channel, this);
        return loop.register(channel, new DefaultChannelPromise(channel, loop));
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(ChannelPromise promise) {
        return register(promise.channel(), promise);
    }

    @Override
    @SuppressWarnings("deprecation")
    public ChannelFuture register(Channel channel, ChannelPromise promise) {
        channel.unsafe().register(group.loopFor(channel, this), promise);
        return promise;
    }

    @Override
    public Future<IoRegistration> register(IoHandle handle) {
        Promise<IoRegistration> promise = newPromise();
        if (inEventLoop()) {
            register(handle, promise);
        } else {
            execute(() -> register(handle, promise));
        }
        return promise;
    }

    private void register(IoHandle handle, Promise<IoRegistration> promise) {
        if (isShutdown()) {
            promise.setFailure(new RejectedExecutionException("This event loop has been shut down."));
        } else if (handle instanceof NioIoHandle nio) {
            NioRegistration registration = new NioRegistration(poller, nio, registrations::remove);
            registrations.add(registration);
            handle.registered();
            promise.setSuccess(registration);
        } else {
            promise.setFailure(
                    new IllegalArgumentException("A poller takes only RDMA and NIO channels, not " + handle));
        }
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> type) {
        return NioIoHandle.class.isAssignableFrom(type);
    }

    @Override
    public boolean isIoType(Class<? extends IoHandler> type) {
        return false;
    }

    /** Has a shutdown wait for what a closed stream still has under way, as no kernel would deliver it. */
    void awaitAtShutdown(ByteStream stream) {
        openStreams++;
        stream.onEnd().subscribe(null, null, () -> openStreams--);
    }

    @Override
    public Future<?> shutdownGracefully(long quietPeriod, long timeout, TimeUnit unit) {
        if (quietPeriod < 0 || timeout < quietPeriod) {
            throw new IllegalArgumentException("Give a quiet period of 0 or more, and a timeout that is no shorter.");
        }
        if (state.compareAndSet(State.RUNNING, State.SHUTTING_DOWN)) {
            poller.execute(() -> new Shutdown(unit.toNanos(quietPeriod), unit.toNanos(timeout)).run());
        }
        return terminated;
    }

    @Override
    @SuppressWarnings({"deprecation", "FutureReturnValueIgnored"})
    public void shutdown() {
        shutdownGracefully(0, 0, TimeUnit.SECONDS);
    }

    /** Closes the channels, and ends the loop when it has been quiet for long enough or the time is up. */
    private final class Shutdown implements Runnable {
        private final long quietNanos;
        private final long timeoutNanos;
        private final long startNanos = poller.nanoTime();
        private long quietSinceNanos = startNanos;

        Shutdown(long quietNanos, long timeoutNanos) {
            this.quietNanos = quietNanos;
            this.timeoutNanos = timeoutNanos;
        }

        @Override
        public void run() {
            closeAll();
            poller.schedule(SHUTDOWN_BEAT, () -> poller.execute(this::look));
        }

        private void look() {
            long now = poller.nanoTime();
            quietSinceNanos = hasWorked ? now : quietSinceNanos;
            boolean isQuiet = !hasWorked && now - quietSinceNanos >= quietNanos && openStreams == 0;
            hasWorked = false;
            if (!isQuiet && now - startNanos < timeoutNanos) {
                run();
            } else if (state.compareAndSet(State.SHUTTING_DOWN, State.SHUTDOWN)) {
                poller.execute(this::finish); // behind the tasks that it has taken
            }
        }

        private void closeAll() {
            List.copyOf(registrations).forEach(NioRegistration::close);
            cancelScheduledTasks();
        }

        private void finish() {
            closeAll();
            timer.cancel();
            poller.handlers().remove(handlerId);
            if (ThreadExecutorMap.currentExecutor() == PollerEventLoop.this) {
                ThreadExecutorMap.setCurrentExecutor(null);
            }
            onTerminated();
        }
    }

    private void onTerminated() {
        state.set(State.SHUTDOWN);
        terminated.trySuccess(null);
    }

    @Override
    public boolean isShuttingDown() {
        return state.get() != State.RUNNING;
    }

    @Override
    public boolean isShutdown() {
        return state.get() == State.SHUTDOWN;
    }

    @Override
    public boolean isTerminated() {
        return terminated.isDone();
    }

    @Override
    public Future<?> terminationFuture() {
        return terminated;
    }

    @Override
    public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
        return terminated.await(timeout, unit);
    }
}
