package io.reactorrdma.internal.transport;

import io.reactorrdma.internal.loop.EventExecutor;
import java.time.Duration;

/** Runs an action when something that was busy has been quiet for two to four seconds. Event loop only. */
public final class IdleTimer {
    private static final Duration QUIET = Duration.ofSeconds(2);

    private final EventExecutor executor;
    private final Runnable onIdle;
    private boolean running;
    private boolean busy;

    public IdleTimer(EventExecutor executor, Runnable onIdle) {
        this.executor = executor;
        this.onIdle = onIdle;
    }

    public void onBusy() {
        busy = true;
        if (!running) {
            check();
        }
    }

    private void check() {
        running = busy;
        busy = false;
        if (running) {
            executor.schedule(QUIET, this::check);
        } else {
            onIdle.run();
        }
    }
}
