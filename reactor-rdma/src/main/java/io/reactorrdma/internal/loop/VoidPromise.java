package io.reactorrdma.internal.loop;

import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An outcome that comes once, to any number of listeners, of which one that throws hurts no other. Any thread. */
public final class VoidPromise {
    /** Null while there are none, as for most of a connection's life. */
    private @Nullable Set<Consumer<@Nullable Throwable>> listeners;

    private volatile boolean done;
    private @Nullable Throwable failure;

    public boolean isDone() {
        return done;
    }

    public synchronized @Nullable Throwable failure() {
        return failure;
    }

    /** Succeeds, or fails with {@code error}. Only the first call counts. */
    public void complete(@Nullable Throwable error) {
        List<Consumer<@Nullable Throwable>> told;
        synchronized (this) {
            if (done) {
                return;
            }
            told = listeners == null ? List.of() : List.copyOf(listeners);
            failure = error;
            done = true;
            listeners = null;
            notifyAll();
        }
        told.forEach(listener -> SafeRunner.run(() -> listener.accept(error)));
    }

    /** The listener is given the failure, or null; at once if the outcome has come. */
    public void addListener(Consumer<@Nullable Throwable> listener) {
        synchronized (this) {
            if (!done) {
                listeners = listeners == null ? new LinkedHashSet<>(2) : listeners;
                listeners.add(listener);
                return;
            }
        }
        listener.accept(failure);
    }

    synchronized void removeListener(Consumer<@Nullable Throwable> listener) {
        if (listeners != null) {
            listeners.remove(listener);
        }
    }

    /** Blocks until it is done or the time has passed. An interrupt does not end the wait, and is kept. */
    public synchronized void await(Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        boolean interrupted = false;
        for (long left = timeout.toNanos(); !done && left > 0; left = deadline - System.nanoTime()) {
            try {
                TimeUnit.NANOSECONDS.timedWait(this, left);
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
