package io.reactorrdma.internal.poller;

import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/** An outcome that comes once, to any number of subscribers, of which one that throws hurts no other. Any thread. */
public final class Latch {
    private final Set<MonoSink<Void>> waiting = new LinkedHashSet<>();
    private volatile boolean open;
    private @Nullable Throwable failure;

    public boolean isOpen() {
        return open;
    }

    public synchronized @Nullable Throwable failure() {
        return failure;
    }

    /** Completes the subscribers, or fails them. Only the first call counts. */
    public void open(@Nullable Throwable error) {
        List<MonoSink<Void>> sinks;
        synchronized (this) {
            if (open) {
                return;
            }
            sinks = List.copyOf(waiting);
            failure = error;
            open = true;
            waiting.clear();
            notifyAll();
        }
        sinks.forEach(sink -> Guard.run(() -> signal(sink)));
    }

    public Mono<Void> asMono() {
        return Mono.create(sink -> {
            if (enlist(sink)) {
                sink.onCancel(() -> withdraw(sink));
            } else {
                signal(sink);
            }
        });
    }

    /** Returns a {@code Mono} that runs {@code trigger} on each subscription, and then waits for this latch. */
    public Mono<Void> after(Runnable trigger) {
        return Mono.defer(() -> {
            trigger.run();
            return asMono();
        });
    }

    /** Blocks until it is open or the time has passed. An interrupt does not end the wait, and is kept. */
    public synchronized void await(Duration timeout) {
        long deadline = System.nanoTime() + timeout.toNanos();
        boolean interrupted = false;
        for (long left = timeout.toNanos(); !open && left > 0; left = deadline - System.nanoTime()) {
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

    private synchronized boolean enlist(MonoSink<Void> sink) {
        return !open && waiting.add(sink);
    }

    private synchronized void withdraw(MonoSink<Void> sink) {
        waiting.remove(sink);
    }

    private void signal(MonoSink<Void> sink) {
        if (failure == null) {
            sink.success();
        } else {
            sink.error(failure);
        }
    }
}
