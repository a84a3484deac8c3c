package io.reactorrdma.internal.loop;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import reactor.core.scheduler.Schedulers;

/** Runs what would block a poller: loading libraries, registering and freeing memory. */
public final class BlockingExecutor implements Executor {
    private static final int THREADS = 16;
    private static final int IDLE_SECONDS = 5;

    private final ThreadPoolExecutor threads;

    public BlockingExecutor(String name) {
        this(name, THREADS);
    }

    public BlockingExecutor(String name, int count) {
        // Each entry belongs to a region or a connection that its user has made, which bounds the queue.
        threads = new ThreadPoolExecutor(
                count,
                count,
                IDLE_SECONDS,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                body -> {
                    Thread thread = new Thread(body, name);
                    thread.setDaemon(true);
                    return thread;
                },
                (job, stopped) -> job.run());
        threads.allowCoreThreadTimeOut(true);
    }

    /** After {@link #shutdown()}, runs the job on the calling thread, so that nobody waits for it in vain. */
    @Override
    public void execute(Runnable job) {
        threads.execute(() -> SafeRunner.run(job));
    }

    /** Runs the job at once if the calling thread may block, and else on {@code threads}. */
    public static void runOffPoller(Executor threads, Runnable job) {
        if (Schedulers.isInNonBlockingThread()) {
            threads.execute(job);
        } else {
            job.run();
        }
    }

    public void shutdown() {
        threads.shutdown();
    }
}
