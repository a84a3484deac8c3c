package io.reactorrdma.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.memory.Slice;
import io.reactorrdma.testing.Unhurried;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Waiting, always with a timeout, and data that differs from round to round. */
public final class Checks {
    public static final Duration TIMEOUT = Unhurried.WAIT;

    /** A timeout that a test waits out, and that a live peer still meets with ease. */
    public static final Duration PATIENCE = Duration.ofSeconds(Boolean.getBoolean("it.guest") ? 15 : 6);

    /** Chooses the input of every random test. */
    public static final long SEED = Long.getLong("it.seed", 1);

    private Checks() {}

    public static <T> T await(Mono<T> mono) {
        return mono.block(TIMEOUT);
    }

    public static <T> T await(CompletableFuture<T> future) {
        return await(Mono.fromFuture(future, true));
    }

    /** Returns the error of a {@code Mono} that must fail with this type. */
    public static <E extends Throwable> E failure(Class<E> type, Mono<?> mono) {
        Throwable error = await(mono.then(Mono.<Throwable>empty()).onErrorResume(Mono::just));
        assertThat(error).as("the failure").isInstanceOf(type);
        return type.cast(error);
    }

    public static <E extends Throwable> E failure(Class<E> type, CompletableFuture<?> future) {
        return failure(type, Mono.fromFuture(future, true));
    }

    public static void eventually(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + TIMEOUT.toNanos();
        while (!condition.getAsBoolean()) {
            assertThat(System.nanoTime() - deadline)
                    .as("time past the wait until " + what)
                    .isNegative();
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
        }
    }

    /**
     * Returns once a poller has run all that it was given before, and has posted the work. A timer never fires in the
     * iteration that set it, and every iteration ends by posting; so the length of the delay plays no part.
     */
    public static void awaitIteration(Scheduler poller) {
        await(Mono.delay(Duration.ofNanos(1), poller).repeat(1).then());
    }

    /** Waits until a poller has used no CPU at all for a while. */
    public static void awaitSleep(Scheduler poller) {
        long thread =
                await(Mono.fromSupplier(() -> Thread.currentThread().getId()).subscribeOn(poller));
        LongSupplier cpu = () -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread);
        eventually("the poller sleeps", () -> {
            long before = cpu.getAsLong();
            await(Mono.delay(Duration.ofMillis(200)));
            return before > 0 && cpu.getAsLong() == before;
        });
    }

    /** Returns a count that is a test of endurance; in the guest, whose CPU is emulated, a twentieth of it. */
    public static int endurance(int count) {
        return Boolean.getBoolean("it.guest") && !Boolean.getBoolean("it.fullCounts") ? count / 20 : count;
    }

    public static byte[] pattern(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    public static byte[] bytesOf(Slice slice) {
        byte[] bytes = new byte[(int) slice.length()];
        slice.get(0, bytes);
        return bytes;
    }

    /** Compares without AssertJ, which would print megabytes. */
    public static void assertSame(byte[] actual, byte[] expected) {
        assertThat(Arrays.mismatch(actual, expected))
                .as("the first byte that differs")
                .isEqualTo(-1);
    }
}
