package io.reactorrdma.internal.metrics;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.FlushMethod;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A remote region whose operations are timed, and whose flushes are observed. */
final class WatchedRegion implements RemoteRegion {
    private final RemoteRegion region;
    private final Connection connection;
    private final Instruments instruments;

    WatchedRegion(RemoteRegion region, Connection connection, Instruments instruments) {
        this.region = region;
        this.connection = connection;
        this.instruments = instruments;
    }

    private <T> Mono<T> time(Mono<T> operation, String what) {
        return instruments.time(operation, connection.transport(), what);
    }

    private <T> Mono<T> observe(Mono<T> operation, @Nullable Flush flush) {
        return flush == null ? operation : instruments.observeFlush(operation, connection, region, flush);
    }

    @Override
    public Mono<Void> write(long offset, Slice data) {
        return time(region.write(offset, data), "write");
    }

    @Override
    public Mono<Void> write(long offset, ByteBuffer data) {
        return time(region.write(offset, data), "write");
    }

    @Override
    public Mono<Void> writeWithImmediate(long offset, Slice data, int immediate) {
        return time(region.writeWithImmediate(offset, data, immediate), "write_with_immediate");
    }

    @Override
    public Mono<Void> writeWithImmediate(long offset, ByteBuffer data, int immediate) {
        return time(region.writeWithImmediate(offset, data, immediate), "write_with_immediate");
    }

    @Override
    public Mono<Void> read(long offset, Slice target) {
        return time(region.read(offset, target), "read");
    }

    @Override
    public Mono<ByteBuffer> read(long offset, int length) {
        return time(region.read(offset, length), "read");
    }

    @Override
    public Mono<Void> atomicWrite(long offset, long value) {
        return time(region.atomicWrite(offset, value), "atomic_write");
    }

    @Override
    public Mono<Long> fetchAndAdd(long offset, long delta) {
        return time(region.fetchAndAdd(offset, delta), "fetch_and_add");
    }

    @Override
    public Mono<Long> compareAndSwap(long offset, long expected, long update) {
        return time(region.compareAndSwap(offset, expected, update), "compare_and_swap");
    }

    @Override
    public Mono<Void> flush(long offset, long length, Flush flush) {
        return observe(time(region.flush(offset, length, flush), "flush"), flush);
    }

    @Override
    public long length() {
        return region.length();
    }

    @Override
    public Optional<FlushMethod> flushMethod(Flush flush) {
        return region.flushMethod(flush);
    }

    @Override
    public Batch batch() {
        return new WatchedBatch(region.batch(), null);
    }

    @Override
    public String toString() {
        return region.toString();
    }

    /** Observed as its strongest flush, if it has one. */
    private final class WatchedBatch implements Batch {
        private final Batch batch;
        private final @Nullable Flush strongest;

        WatchedBatch(Batch batch, @Nullable Flush strongest) {
            this.batch = batch;
            this.strongest = strongest;
        }

        private Batch then(Batch longer) {
            return new WatchedBatch(longer, strongest);
        }

        private Batch then(Batch longer, Flush flush) {
            return new WatchedBatch(longer, strongest == Flush.DURABLE ? strongest : flush);
        }

        @Override
        public Batch write(long offset, Slice data) {
            return then(batch.write(offset, data));
        }

        @Override
        public Batch write(long offset, ByteBuffer data) {
            return then(batch.write(offset, data));
        }

        @Override
        public Batch writeWithImmediate(long offset, Slice data, int immediate) {
            return then(batch.writeWithImmediate(offset, data, immediate));
        }

        @Override
        public Batch writeWithImmediate(long offset, ByteBuffer data, int immediate) {
            return then(batch.writeWithImmediate(offset, data, immediate));
        }

        @Override
        public Batch read(long offset, Slice target) {
            return then(batch.read(offset, target));
        }

        @Override
        public Batch atomicWrite(long offset, long value) {
            return then(batch.atomicWrite(offset, value));
        }

        @Override
        public Batch fetchAndAdd(long offset, long delta) {
            return then(batch.fetchAndAdd(offset, delta));
        }

        @Override
        public Batch compareAndSwap(long offset, long expected, long update) {
            return then(batch.compareAndSwap(offset, expected, update));
        }

        @Override
        public Batch flush(long offset, long length, Flush flush) {
            return then(batch.flush(offset, length, flush), flush);
        }

        @Override
        public Batch flush(Flush flush) {
            return then(batch.flush(flush), flush);
        }

        @Override
        public Mono<List<Long>> execute() {
            return observe(time(batch.execute(), "batch"), strongest);
        }
    }
}
