package io.reactorrdma.internal.reactive;

import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.loop.Task;
import io.reactorrdma.internal.loop.TimerQueue;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.Exceptions;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** Runs tasks on a poller, in the order given. Disposing it does nothing: the poller belongs to its {@code Rdma}. */
public final class PollerScheduler implements Scheduler {
    private final EventLoop loop;

    public PollerScheduler(EventLoop loop) {
        this.loop = loop;
    }

    @Override
    public Disposable schedule(Runnable task) {
        return schedule(task, 0, TimeUnit.NANOSECONDS);
    }

    @Override
    public Disposable schedule(Runnable task, long delay, TimeUnit unit) {
        return new Job(task, unit.toNanos(delay), -1, null).submit();
    }

    @Override
    public Disposable schedulePeriodically(Runnable task, long delay, long period, TimeUnit unit) {
        return new Job(task, unit.toNanos(delay), Math.max(0, unit.toNanos(period)), null).submit();
    }

    @Override
    public boolean isDisposed() {
        return loop.hasEnded();
    }

    @Override
    public Scheduler.Worker createWorker() {
        Disposable.Composite jobs = Disposables.composite();
        return new Scheduler.Worker() {
            @Override
            public Disposable schedule(Runnable task) {
                return schedule(task, 0, TimeUnit.NANOSECONDS);
            }

            @Override
            public Disposable schedule(Runnable task, long delay, TimeUnit unit) {
                return new Job(task, unit.toNanos(delay), -1, jobs).submit();
            }

            @Override
            public Disposable schedulePeriodically(Runnable task, long delay, long period, TimeUnit unit) {
                return new Job(task, unit.toNanos(delay), Math.max(0, unit.toNanos(period)), jobs).submit();
            }

            @Override
            public void dispose() {
                jobs.dispose();
            }

            @Override
            public boolean isDisposed() {
                return jobs.isDisposed();
            }
        };
    }

    private final class Job extends Task implements Disposable {
        private final Runnable action;
        private final long periodNanos;
        private final Disposable.@Nullable Composite group;
        private final boolean timed;
        private long dueNanos;
        private @Nullable ScheduledTask timer;
        private volatile boolean disposed;

        /** A negative period runs it once. */
        Job(Runnable task, long delayNanos, long periodNanos, Disposable.@Nullable Composite group) {
            action = Schedulers.onSchedule(task);
            this.periodNanos = periodNanos;
            this.group = group;
            timed = delayNanos > 0 || periodNanos >= 0;
            dueNanos = timed ? loop.nanoTime() + TimerQueue.nanos(Duration.ofNanos(delayNanos)) : 0;
        }

        Job submit() {
            if ((group != null && !group.add(this)) || !loop.offer(this, EventLoop.MAX_QUEUED)) {
                dispose();
                throw Exceptions.failWithRejected();
            }
            return this;
        }

        @Override
        protected void run() {
            if (timed) {
                awaitDue();
            } else {
                fire();
            }
        }

        private void awaitDue() {
            if (!disposed) {
                // At least a nanosecond, so that a task that has fallen behind lets the loop go round.
                timer = loop.schedule(Duration.ofNanos(Math.max(1, dueNanos - loop.nanoTime())), this::fire);
            }
        }

        private void fire() {
            boolean again = false;
            try {
                if (!disposed) {
                    action.run();
                    again = periodNanos >= 0;
                }
            } catch (Throwable e) {
                SafeRunner.report(e);
            } finally {
                if (again) {
                    dueNanos += TimerQueue.nanos(Duration.ofNanos(periodNanos));
                    awaitDue();
                } else {
                    retire();
                }
            }
        }

        private void retire() {
            disposed = true;
            if (group != null) {
                group.remove(this);
            }
        }

        @Override
        public void dispose() {
            if (disposed) {
                return;
            }
            retire();
            if (timed) {
                loop.execute(() -> {
                    if (timer != null) {
                        timer.cancel();
                    }
                });
            }
        }

        @Override
        public boolean isDisposed() {
            return disposed;
        }
    }
}
