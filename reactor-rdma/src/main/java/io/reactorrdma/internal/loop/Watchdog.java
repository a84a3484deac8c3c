package io.reactorrdma.internal.loop;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * The thread that notices a poller that is blocked. It logs where, and keeps the timeouts that the poller cannot.
 * It counts its own ticks, so a pause of the whole JVM is not held against a poller. Any thread.
 */
public final class Watchdog {
    private static final Logger LOG = Loggers.getLogger(Watchdog.class);
    private static final long TICK_NANOS = 250_000_000;
    private static final int TICKS_TO_WARN = 4;

    private final List<Watch> watches = new CopyOnWriteArrayList<>();
    private final Set<Alarm> alarms = ConcurrentHashMap.newKeySet();
    private final LogThrottle warnings = new LogThrottle();
    private final Thread thread;
    private final Executor signals;
    private volatile boolean stopped;

    private static final class Watch {
        final Poller poller;
        long seenAtNanos;

        Watch(Poller poller) {
            this.poller = poller;
        }
    }

    private record Alarm(long dueNanos, BooleanSupplier isBlocked, MonoSink<Void> sink) {}

    /** Subscribers hear of a timeout on {@code signals}. */
    public Watchdog(String name, Executor signals) {
        this.signals = signals;
        thread = new Thread(this::run, name);
        thread.setDaemon(true);
    }

    public void start() {
        thread.start();
    }

    public void stop() {
        stopped = true;
        LockSupport.unpark(thread);
    }

    public void watch(Poller poller) {
        watches.add(new Watch(poller));
    }

    /** Returns {@code closing}, made to fail after its timeout also if its poller is blocked then. */
    public Mono<Void> guard(Mono<Void> closing, Duration timeout, BooleanSupplier isBlocked) {
        return closing.or(Mono.create(sink -> {
            Alarm alarm = new Alarm(System.nanoTime() + TimerQueue.nanos(timeout), isBlocked, sink);
            alarms.add(alarm);
            sink.onDispose(() -> alarms.remove(alarm));
        }));
    }

    private void run() {
        while (!stopped) {
            LockSupport.parkNanos(TICK_NANOS);
            try {
                watches.forEach(this::check);
                alarms.forEach(this::check);
            } catch (OutOfMemoryError e) {
                FullHeap.awaitRoomAfter(e);
            }
        }
    }

    private void check(Watch watch) {
        LoopLag lag = watch.poller.lag();
        lag.awakenIf(() -> !watch.poller.isSleeping());
        long seen = lag.seenAtNanos();
        boolean blocked = seen == watch.seenAtNanos && lag.currentNanos() > 0 && !watch.poller.hasEnded();
        int ticks = blocked ? lag.blockedTicks + 1 : 0;
        watch.seenAtNanos = seen;
        lag.blockedTicks = ticks;
        Thread poller = lag.thread();
        if (ticks == TICKS_TO_WARN && poller != null) {
            String stack = Stream.of(poller.getStackTrace())
                    .map(frame -> "\n\tat " + frame)
                    .collect(Collectors.joining());
            warnings.log(
                    LOG::warn,
                    poller.getName() + " has been blocked for a second, which holds up all its"
                            + " connections. Move this work off it with publishOn." + stack);
        }
    }

    private void check(Alarm alarm) {
        if (System.nanoTime() - alarm.dueNanos >= 0 && alarm.isBlocked.getAsBoolean() && alarms.remove(alarm)) {
            signals.execute(() -> alarm.sink.error(new RdmaTimeoutException(
                    "Closing has timed out because a poller is blocked, and goes on once it runs again. The log has"
                            + " its stack; move that work off it with publishOn.",
                    RdmaException.Outcome.UNKNOWN)));
        }
    }
}
