package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.FlushMethod;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.rma.BatchRmaOperation;
import io.reactorrdma.internal.protocol.rma.RemoteGrant;
import io.reactorrdma.internal.protocol.rma.RmaInitiator;
import io.reactorrdma.internal.protocol.rma.SingleRmaOperation;
import io.reactorrdma.internal.protocol.rma.StepChain;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The public face of a grant of the peer's, for any thread. */
final class DefaultRemoteRegion implements RemoteRegion, MonoRma.Target {
    private static final List<String> METER_NAMES = Stream.of(Verb.values())
            .map(verb -> verb.name().toLowerCase(Locale.ROOT))
            .toList();

    private final Connection connection;
    private final Transport transport;
    private final RmaInitiator initiator;
    private final RemoteGrant grant;
    private final Recorder recorder;

    DefaultRemoteRegion(Connection connection, RmaInitiator initiator, RemoteGrant grant, Recorder recorder) {
        this.connection = connection;
        this.initiator = initiator;
        this.grant = grant;
        this.recorder = recorder;
        transport = connection.transport();
    }

    @Override
    public <T> UserOperation<T> operationOf(RmaOp op) {
        return new SingleRmaOperation<>(initiator, grant, op);
    }

    /** Returns its grant, for a batch of the connection that has this initiator; or throws. */
    RemoteGrant grantFor(RmaInitiator batches) {
        if (batches != initiator) {
            throw new InvalidArgumentException(this + " is of another connection. Make a batch for each connection.");
        }
        return grant;
    }

    private <T> Mono<T> timed(MonoRma<T> op) {
        return recorder.time(op, transport, METER_NAMES.get(op.verb().ordinal()));
    }

    @Override
    public Mono<Void> write(long offset, Slice data) {
        return timed(new MonoRma.SliceTransfer(this, Verb.WRITE, offset, data, 0));
    }

    @Override
    public Mono<Void> write(long offset, ByteBuffer data) {
        return timed(new MonoRma.HeapWrite(this, Verb.WRITE, offset, data, 0));
    }

    @Override
    public Mono<Void> writeWithImmediate(long offset, Slice data, int immediate) {
        return timed(new MonoRma.SliceTransfer(this, Verb.WRITE_WITH_IMMEDIATE, offset, data, immediate));
    }

    @Override
    public Mono<Void> writeWithImmediate(long offset, ByteBuffer data, int immediate) {
        return timed(new MonoRma.HeapWrite(this, Verb.WRITE_WITH_IMMEDIATE, offset, data, immediate));
    }

    @Override
    public Mono<Void> read(long offset, Slice target) {
        return timed(new MonoRma.SliceTransfer(this, Verb.READ, offset, target, 0));
    }

    @Override
    public Mono<Void> read(long offset, ByteBuffer target) {
        return timed(new MonoRma.BufferRead(this, offset, target));
    }

    @Override
    public Mono<ByteBuffer> read(long offset, int length) {
        return timed(new MonoRma.HeapRead(this, offset, length));
    }

    @Override
    public Mono<Void> atomicWrite(long offset, long value) {
        return timed(new MonoRma.Atomic<>(this, Verb.ATOMIC_WRITE, offset, value));
    }

    @Override
    public Mono<Long> fetchAndAdd(long offset, long delta) {
        return timed(new MonoRma.Atomic<>(this, Verb.FETCH_AND_ADD, offset, delta));
    }

    @Override
    public Mono<Long> compareAndSwap(long offset, long expected, long update) {
        return timed(new MonoRma.CompareAndSwap(this, offset, expected, update));
    }

    @Override
    public Mono<Void> flush(long offset, long length, Flush flush) {
        return recorder.observeFlush(
                timed(new MonoRma.RangeFlush(this, offset, length, flush)), connection, this, flush);
    }

    @Override
    public Optional<FlushMethod> flushMethod(Flush flush) {
        boolean durable = requireNonNull(flush, "flush") == Flush.DURABLE;
        if (durable && grant.offer().durability() == GrantOffer.Durability.NONE) {
            return Optional.empty();
        }
        return Optional.of(
                switch (grant.methodOfFlush(durable)) {
                    case NATIVE -> FlushMethod.NATIVE;
                    case EMULATED -> FlushMethod.SUPPLIED;
                    case READ -> FlushMethod.READ;
                });
    }

    @Override
    public long length() {
        return grant.offer().length();
    }

    @Override
    public Batch batch() {
        return new DefaultBatch(null);
    }

    /** Each look-up of one grant gives an equal region. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof DefaultRemoteRegion region && region.grant == grant;
    }

    @Override
    public int hashCode() {
        return grant.hashCode();
    }

    @Override
    public String toString() {
        return "RemoteRegion[" + length() + " bytes at " + connection.remoteAddress() + "]";
    }

    /** A batch is observed as its strongest flush, if it has one. */
    private final class DefaultBatch implements Batch {
        private final MonoRma.Target region = DefaultRemoteRegion.this;
        private final @Nullable StepChain steps;

        DefaultBatch(@Nullable StepChain steps) {
            this.steps = steps;
        }

        private Batch then(RmaOp step) {
            return new DefaultBatch(new StepChain(steps, grant, step));
        }

        @Override
        public Batch write(long offset, Slice data) {
            return then(new MonoRma.SliceTransfer(region, Verb.WRITE, offset, data, 0));
        }

        @Override
        public Batch write(long offset, ByteBuffer data) {
            return then(new MonoRma.HeapWrite(region, Verb.WRITE, offset, data, 0));
        }

        @Override
        public Batch writeWithImmediate(long offset, Slice data, int immediate) {
            return then(new MonoRma.SliceTransfer(region, Verb.WRITE_WITH_IMMEDIATE, offset, data, immediate));
        }

        @Override
        public Batch writeWithImmediate(long offset, ByteBuffer data, int immediate) {
            return then(new MonoRma.HeapWrite(region, Verb.WRITE_WITH_IMMEDIATE, offset, data, immediate));
        }

        @Override
        public Batch read(long offset, Slice target) {
            return then(new MonoRma.SliceTransfer(region, Verb.READ, offset, target, 0));
        }

        @Override
        public Batch atomicWrite(long offset, long value) {
            return then(new MonoRma.Atomic<>(region, Verb.ATOMIC_WRITE, offset, value));
        }

        @Override
        public Batch fetchAndAdd(long offset, long delta) {
            return then(new MonoRma.Atomic<>(region, Verb.FETCH_AND_ADD, offset, delta));
        }

        @Override
        public Batch compareAndSwap(long offset, long expected, long update) {
            return then(new MonoRma.CompareAndSwap(region, offset, expected, update));
        }

        @Override
        public Batch flush(long offset, long length, Flush flush) {
            return then(new MonoRma.RangeFlush(region, offset, length, flush));
        }

        @Override
        public Batch flush(Flush flush) {
            return flush(0, length(), flush);
        }

        @Override
        public Mono<List<Long>> execute() {
            StepChain all = steps;
            if (all == null) {
                return Mono.error(MonoOperation::emptyBatch);
            }
            Flush strongest = all.strongestFlush();
            Mono<List<Long>> timed =
                    recorder.time(MonoOperation.of(() -> new BatchRmaOperation(initiator, all)), transport, "batch");
            return strongest == null
                    ? timed
                    : recorder.observeFlush(timed, connection, DefaultRemoteRegion.this, strongest);
        }
    }
}
