package io.reactorrdma.rsocket;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import reactor.core.scheduler.Scheduler;

/**
 * Keeps two threads from signalling one subscriber at once, and blocks neither: a signal that finds another under way
 * follows on the poller. What waits is bounded by the demand that has been given.
 */
final class SerialSignals {
    private final AtomicReference<@Nullable Thread> signalling = new AtomicReference<>();
    private final Queue<Runnable> waiting = new ConcurrentLinkedQueue<>();
    private final Scheduler poller;

    SerialSignals(Scheduler poller) {
        this.poller = poller;
    }

    void run(Runnable signal) {
        if (signalling.get() == Thread.currentThread()) {
            signal.run();
        } else if (!waiting.isEmpty() || !tryRun(signal)) {
            waiting.add(signal);
            runWaitingLater();
        }
    }

    private boolean tryRun(Runnable signal) {
        if (!signalling.compareAndSet(null, Thread.currentThread())) {
            return false;
        }
        try {
            signal.run();
        } finally {
            signalling.set(null);
        }
        return true;
    }

    private void runWaitingLater() {
        try {
            poller.schedule(() -> {
                if (!tryRun(this::runWaiting)) {
                    runWaitingLater();
                }
            });
        } catch (RejectedExecutionException ended) {
            runWaiting(); // The subscriber must still hear of the end.
        }
    }

    private void runWaiting() {
        for (Runnable signal = waiting.poll(); signal != null; signal = waiting.poll()) {
            signal.run();
        }
    }
}
