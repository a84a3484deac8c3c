package io.reactorrdma.internal.reactive;

import io.reactorrdma.internal.loop.EventExecutor;
import java.util.concurrent.CountDownLatch;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.Scannable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Lets a thread that is about to park in {@code block()} spin for a moment first. Waking it takes several times as long
 * as most operations do.
 */
public final class BlockingSpin {
    private static final long SPIN_NANOS = 15_000;
    private static final int SPINS_PER_CLOCK = 16;
    private static final int LONGEST_BACK_OFF = 255;
    private static final boolean HAS_OTHER_CPUS = Runtime.getRuntime().availableProcessors() > 1;

    /** Operators that have nothing more to do on the subscribing thread once they have subscribed to their source. */
    private static final Pattern PASSIVE = Pattern.compile("ThenIgnoreMain|NextSubscriber|MapSubscriber");

    private static final ClassValue<Boolean> IS_PASSIVE = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            return type.getPackageName().equals(Mono.class.getPackageName())
                    && PASSIVE.matcher(type.getSimpleName()).matches();
        }
    };

    // Shared with no synchronization: a lost update costs one spin, or saves one.
    private static int backOff;
    private static int skipsLeft;

    private BlockingSpin() {}

    /** Call it as the last thing in a subscription. Reactor's blocking subscribers are latches. */
    static void after(Object subscriber, @Nullable EventExecutor executor) {
        if (executor != null && !executor.inEventLoop()) {
            after(subscriber);
        }
    }

    /** Returns a {@code Mono} that does this for one with operators of our own. */
    public static <T> Mono<T> around(Mono<T> source) {
        return new Mono<>() {
            @Override
            public void subscribe(CoreSubscriber<? super T> subscriber) {
                source.subscribe(subscriber);
                after(subscriber);
            }
        };
    }

    private static void after(Object subscriber) {
        Object last = subscriber;
        while (last instanceof Scannable operator && IS_PASSIVE.get(operator.getClass())) {
            last = operator.scanUnsafe(Scannable.Attr.ACTUAL);
        }
        if (HAS_OTHER_CPUS && last instanceof CountDownLatch latch && !Schedulers.isInNonBlockingThread()) {
            spin(latch);
        }
    }

    /** A spin that is in vain may have kept the poller from its CPU, so ever more of the next ones are left out. */
    private static void spin(CountDownLatch latch) {
        if (skipsLeft > 0) {
            skipsLeft--;
            return;
        }
        long start = System.nanoTime();
        for (int i = 1;
                latch.getCount() > 0 && (i % SPINS_PER_CLOCK != 0 || System.nanoTime() - start < SPIN_NANOS);
                i++) {
            Thread.onSpinWait();
        }
        int skips = latch.getCount() > 0 ? Math.min(2 * backOff + 1, LONGEST_BACK_OFF) : 0;
        if (skips != backOff || skips > 0) {
            backOff = skips;
            skipsLeft = skips;
        }
    }
}
