package io.reactorrdma.internal.memory.durable;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The owner's own calls to make a slice durable, of which only so many may wait. */
public final class PersistQueue {
    private static final int MAX_WAITING = 1 << 16;

    private final Semaphore room = new Semaphore(MAX_WAITING);

    public static UnsupportedException plainMemory() {
        return new UnsupportedException(
                "This is plain memory, which cannot be made durable. Use Rdma.file or Rdma.pmem.");
    }

    /** Signals on Reactor's bounded elastic scheduler, so that a subscriber cannot hold up other flushes. */
    public Mono<Void> persist(
            @Nullable GroupCommitter committer, long start, long length, Runnable pin, Runnable unpin) {
        Mono<Void> persisted = Mono.create(sink -> {
            if (committer == null) {
                throw plainMemory();
            }
            committer.checkSound();
            pin.run();
            try {
                if (!room.tryAcquire()) {
                    throw new LimitException(MAX_WAITING + " calls of persist are waiting. Limit their concurrency.");
                }
                committer.persist(start, length, error -> {
                    room.release();
                    if (error == null) {
                        sink.success();
                    } else {
                        sink.error(error);
                    }
                });
            } finally {
                unpin.run();
            }
        });
        return persisted.publishOn(Schedulers.boundedElastic());
    }
}
