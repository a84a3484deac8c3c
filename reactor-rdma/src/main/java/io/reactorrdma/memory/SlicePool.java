package io.reactorrdma.memory;

import io.reactorrdma.internal.annotation.CheckReturnValue;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** Lends out slices of one region, so that short-lived buffers and grants cost no registration. */
public interface SlicePool extends AutoCloseable {
    /**
     * Runs {@code use} with a slice of {@code length} bytes, which starts on a multiple of 64 and holds whatever
     * was left in it. If the pool has no room, this waits its turn; {@code use} then runs on the thread that made
     * room, which is often a poller.
     *
     * <p>The slice is invalid, and is lent again, only once {@code use} has returned, its {@code Mono} has ended
     * and every operation and grant is done with it. If that {@code Mono} fails or is cancelled, the slice's grants
     * are revoked. If it succeeds they live on, until they are revoked or their connection ends. It may emit a
     * {@code Message} of the slice, as a responder's reply.
     */
    @CheckReturnValue
    <T> Mono<T> withSlice(long length, Function<? super Slice, ? extends Mono<T>> use);

    /** Fails those who wait, and closes the pool's region, and with it the slices that are out. */
    @Override
    void close();
}
