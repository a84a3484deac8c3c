package io.reactorrdma.internal.poller;

import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import reactor.core.scheduler.Schedulers;

/** Runs what would block a poller: loading libraries, registering and freeing memory. */
public final class Worker implements Executor {
    private static final int THREADS = 16;
    private static final int IDLE_SECONDS = 5;

    private final ThreadPoolExecutor threads;

    public Worker(String name) {
        this(name, THREADS);
    }

    public Worker(String name, int count) {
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
        threads.execute(() -> Guard.run(job));
    }

    /** Runs the job at once if the calling thread may block. */
    public void runOffPoller(Runnable job) {
        if (Schedulers.isInNonBlockingThread()) {
            execute(job);
        } else {
            job.run();
        }
    }

    public void shutdown() {
        threads.shutdown();
    }
}
