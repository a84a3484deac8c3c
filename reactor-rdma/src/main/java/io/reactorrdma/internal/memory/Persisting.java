package io.reactorrdma.internal.memory;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import java.util.concurrent.Semaphore;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The owner's own way to make a slice durable. */
final class Persisting {
    private static final int MAX_WAITING = 1 << 16;

    private final Semaphore room = new Semaphore(MAX_WAITING);

    static UnsupportedException plainMemory() {
        return new UnsupportedException(
                "This is plain memory, which cannot be made durable. Use Rdma.file or Rdma.pmem.");
    }

    /** Signals on Reactor's bounded elastic scheduler, so that a subscriber cannot hold up other flushes. */
    Mono<Void> of(RegionSlice slice) {
        Mono<Void> persisted = Mono.create(sink -> {
            Store store = slice.store();
            if (store == null) {
                throw plainMemory();
            }
            store.checkSound();
            slice.pin();
            try {
                if (!room.tryAcquire()) {
                    throw new LimitException(MAX_WAITING + " calls of persist are waiting. Limit their concurrency.");
                }
                store.persist(slice.start(), slice.length(), error -> {
                    room.release();
                    if (error == null) {
                        sink.success();
                    } else {
                        sink.error(error);
                    }
                });
            } finally {
                slice.unpin();
            }
        });
        return persisted.publishOn(Schedulers.boundedElastic());
    }
}
