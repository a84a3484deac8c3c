package io.reactorrdma.samples.perf;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import java.time.Duration;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Keeps one one-sided operation in flight, or many, each timed from its subscription to its completion. */
final class OneSided implements AutoCloseable {
    private static final int MAX_LANES = 64;
    private static final int BYTES_IN_FLIGHT = 2 << 20;

    private final RemoteRegion remote;
    private final Plan plan;
    private final Payloads payloads;
    private final Latencies latencies;
    private final int lanes;
    private final Region targets;
    private long endNanos;
    private long started;
    private boolean timeIsUp;

    OneSided(Rdma rdma, RemoteRegion remote, Plan plan, Payloads payloads, Latencies latencies) {
        this.remote = remote;
        this.plan = plan;
        this.payloads = payloads;
        this.latencies = latencies;
        lanes = plan.mode() == Plan.Mode.LATENCY
                ? 1
                : Math.max(2, Math.min(MAX_LANES, BYTES_IN_FLIGHT / Math.max(1, plan.size())));
        targets = rdma.allocate((long) plan.size() * (plan.op() == Plan.Op.READ ? lanes : 1));
    }

    /** Emits how many operations there were. Subscribe on the poller. */
    Mono<Long> run(Duration duration) {
        return Flux.range(0, lanes)
                .doFirst(() -> endNanos = System.nanoTime() + duration.toNanos())
                .flatMap(lane -> new Lane(lane).run(), lanes)
                .then(Mono.fromSupplier(() -> started));
    }

    /** Checks what the operations have left in the server's memory. */
    void checkRegion() {
        Slice left = targets.slice(0, plan.size());
        remote.read(0, left).block();
        Failure.require(
                plan.op().isAtomic()
                        ? left.getLong(0) == started
                        : left.asByteBuffer()
                                .equals(payloads.slice(plan.op() == Plan.Op.READ ? 0 : started - 1)
                                        .asByteBuffer()),
                "The data check failed: the server's memory does not hold what it should.");
    }

    @Override
    public void close() {
        targets.close();
    }

    /** One operation after another. */
    private final class Lane {
        private final Slice target;
        private long sequence;
        private long startNanos;

        Lane(int index) {
            target = targets.slice(plan.op() == Plan.Op.READ ? (long) index * plan.size() : 0, plan.size());
        }

        Mono<Void> run() {
            return Mono.defer(this::begin).repeat(this::end).then();
        }

        private Mono<?> begin() {
            sequence = started++;
            startNanos = plan.times(sequence) ? System.nanoTime() : 0;
            return switch (plan.op()) {
                case WRITE -> remote.write(0, payloads.slice(sequence));
                case WRITE_IMM -> remote.writeWithImmediate(0, payloads.slice(sequence), (int) sequence);
                case FETCH_ADD -> remote.fetchAndAdd(0, 1).doOnNext(this::checkOldValue);
                case COMPARE_SWAP ->
                    remote.compareAndSwap(0, sequence, sequence + 1).doOnNext(this::checkOldValue);
                case FLUSH ->
                    remote.batch()
                            .write(0, payloads.slice(sequence))
                            .flush(Flush.VISIBLE)
                            .execute();
                default -> {
                    payloads.spoil(target);
                    yield remote.read(0, target);
                }
            };
        }

        private void checkOldValue(long old) {
            Failure.require(old == sequence, "The data check failed: an atomic returned the wrong value.");
        }

        /** Returns whether to go on. */
        private boolean end() {
            if (plan.times(sequence)) {
                long now = System.nanoTime();
                latencies.record(now - startNanos);
                timeIsUp = now - endNanos >= 0;
            }
            if (plan.op() == Plan.Op.READ) {
                payloads.checkFirst(target, sequence);
            }
            return !timeIsUp;
        }
    }
}
