package io.reactorrdma.internal.poller;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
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
    private static final int TICKS_UNTIL_STUCK = 8;

    private final List<Watch> watches = new CopyOnWriteArrayList<>();
    private final Set<Alarm> alarms = ConcurrentHashMap.newKeySet();
    private final LogThrottle warnings = new LogThrottle();
    private final Thread thread;
    private final Executor signals;
    private volatile boolean stopped;

    private static final class Watch {
        final Poller poller;
        final Thread thread;
        long seenAtNanos;
        volatile int blockedTicks;

        Watch(Poller poller, Thread thread) {
            this.poller = poller;
            this.thread = thread;
        }
    }

    private record Alarm(long dueNanos, Predicate<Poller> concerns, MonoSink<Void> sink) {}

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

    void watch(Poller poller, Thread itsThread) {
        watches.add(new Watch(poller, itsThread));
    }

    /** Returns whether one of these pollers has been blocked for two seconds. */
    public boolean isStuck(Predicate<Poller> concerns) {
        return watches.stream()
                .anyMatch(watch -> watch.blockedTicks >= TICKS_UNTIL_STUCK && concerns.test(watch.poller));
    }

    /** Returns {@code closing}, made to fail after its timeout also if one of these pollers is stuck then. */
    public Mono<Void> guard(Mono<Void> closing, Duration timeout, Predicate<Poller> concerns) {
        return closing.or(Mono.create(sink -> {
            Alarm alarm = new Alarm(System.nanoTime() + Timers.nanos(timeout), concerns, sink);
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
        Lag lag = watch.poller.lag();
        long seen = lag.seenAtNanos();
        boolean blocked = seen == watch.seenAtNanos && lag.currentNanos() > 0 && !watch.poller.hasEnded();
        int ticks = blocked ? watch.blockedTicks + 1 : 0;
        watch.seenAtNanos = seen;
        watch.blockedTicks = ticks;
        if (ticks == TICKS_TO_WARN) {
            String stack = Stream.of(watch.thread.getStackTrace())
                    .map(frame -> "\n\tat " + frame)
                    .collect(Collectors.joining());
            warnings.log(
                    LOG::warn,
                    watch.thread.getName() + " has been blocked for a second, which holds up all its"
                            + " connections. Move this work off it with publishOn." + stack);
        }
    }

    private void check(Alarm alarm) {
        if (System.nanoTime() - alarm.dueNanos >= 0 && isStuck(alarm.concerns) && alarms.remove(alarm)) {
            signals.execute(() -> alarm.sink.error(new RdmaTimeoutException(
                    "Closing has timed out because a poller is blocked, and goes on once it runs again. The log has"
                            + " its stack; move that work off it with publishOn.",
                    RdmaException.Outcome.UNKNOWN)));
        }
    }
}
