package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/** The {@code Mono} of a one-sided operation, which is also its description: one small object for each kind. */
abstract class MonoRma<T> extends Mono<T> implements RmaOp {
    /** What makes the operation of a subscription. */
    interface Target {
        <T> UserOperation<T> operationOf(RmaOp op);
    }

    private final Target target;
    private final Verb verb;
    private final long offset;

    private MonoRma(Target target, Verb verb, long offset) {
        this.target = target;
        this.verb = verb;
        this.offset = offset;
    }

    @Override
    public final void subscribe(CoreSubscriber<? super T> subscriber) {
        MonoOperation.subscribe(target.<T>operationOf(this), subscriber);
    }

    @Override
    public final Verb verb() {
        return verb;
    }

    @Override
    public final long offset() {
        return offset;
    }

    /** A write from a slice, or a read into one. */
    static final class SliceTransfer extends MonoRma<Void> {
        private final Slice slice;
        private final int immediate;

        SliceTransfer(Target target, Verb verb, long offset, Slice slice, int immediate) {
            super(target, verb, offset);
            this.slice = requireNonNull(slice, "slice");
            this.immediate = immediate;
        }

        @Override
        public long length() {
            return slice.length();
        }

        @Override
        public Slice slice() {
            return slice;
        }

        @Override
        public int immediate() {
            return immediate;
        }
    }

    /** A write of a copy of what remains of a buffer. */
    static final class HeapWrite extends MonoRma<Void> {
        private final byte[] bytes;
        private final int immediate;

        HeapWrite(Target target, Verb verb, long offset, ByteBuffer data, int immediate) {
            super(target, verb, offset);
            this.immediate = immediate;
            bytes = new byte[data.remaining()];
            data.get(data.position(), bytes);
        }

        @Override
        public long length() {
            return bytes.length;
        }

        @Override
        public byte[] bytes() {
            return bytes;
        }

        @Override
        public int immediate() {
            return immediate;
        }
    }

    /** A read into what remains of the caller's buffer. */
    static final class BufferRead extends MonoRma<Void> {
        private final ByteBuffer buffer;

        BufferRead(Target target, long offset, ByteBuffer buffer) {
            super(target, Verb.READ, offset);
            if (buffer.isReadOnly()) {
                throw new InvalidArgumentException("A read cannot fill a read-only buffer. Give a writable one.");
            }
            this.buffer = buffer.slice();
        }

        @Override
        public long length() {
            return buffer.capacity();
        }

        @Override
        public ByteBuffer target() {
            return buffer;
        }
    }

    static final class HeapRead extends MonoRma<ByteBuffer> {
        private final int length;

        HeapRead(Target target, long offset, int length) {
            super(target, Verb.READ, offset);
            this.length = length;
        }

        @Override
        public long length() {
            return length;
        }
    }

    static class Atomic<T> extends MonoRma<T> {
        private final long operand;

        Atomic(Target target, Verb verb, long offset, long operand) {
            super(target, verb, offset);
            this.operand = operand;
        }

        @Override
        public final long length() {
            return Long.BYTES;
        }

        @Override
        public final long operand() {
            return operand;
        }
    }

    static final class CompareAndSwap extends Atomic<Long> {
        private final long expected;

        CompareAndSwap(Target target, long offset, long expected, long update) {
            super(target, Verb.COMPARE_AND_SWAP, offset, update);
            this.expected = expected;
        }

        @Override
        public long compare() {
            return expected;
        }
    }

    static final class RangeFlush extends MonoRma<Void> {
        private final long length;
        private final boolean durable;

        RangeFlush(Target target, long offset, long length, Flush flush) {
            super(target, Verb.FLUSH, offset);
            this.length = length;
            durable = requireNonNull(flush, "flush") == Flush.DURABLE;
        }

        @Override
        public long length() {
            return length;
        }

        @Override
        public boolean isDurableFlush() {
            return durable;
        }
    }
}
