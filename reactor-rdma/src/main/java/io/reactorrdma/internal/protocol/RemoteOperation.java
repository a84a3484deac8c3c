package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.link.Effect;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.Buffer;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.GrantOffer;
import io.reactorrdma.internal.wire.Requests;
import java.nio.ByteBuffer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;

/** Posts one or more steps, each in as many pieces as it takes, natively or as requests to the owner. */
abstract class RemoteOperation<T> extends Call<T> {
    /** Short enough that control traffic gets in between, long enough to keep a link full. */
    private static final int MAX_PIECE = 512 << 10;

    private long position;
    private @Nullable RdmaException mistake;
    private boolean admitted;
    private boolean failedFlush;

    /** The steps before this one have no flush that is yet to succeed. */
    private int proved;

    RemoteOperation(CoreSubscriber<? super T> subscriber) {
        super(subscriber);
    }

    abstract RemoteGrant grant();

    abstract int stepCount();

    abstract Step<?> step(int index);

    /** Returns the index of the step that is being posted. */
    int current() {
        return 0;
    }

    /** Returns whether there was another step to go on to. */
    boolean moveOn() {
        return false;
    }

    /** The old value of an atomic has come. */
    abstract void onWord(int step, long old);

    /** Bytes of a read that has no slice have come. */
    abstract void onBytes(long at, ByteBuffer bytes, int index, int length);

    private Session session() {
        return grant().session();
    }

    @Override
    protected final Link owner() {
        return session().link;
    }

    @Override
    protected final Poller poller() {
        return session().link.poller();
    }

    /** On the subscribing thread, once the steps have passed their checks. */
    void afterChecks() {}

    @Override
    protected final void prepare() {
        try {
            for (int i = 0; i < stepCount(); i++) {
                step(i).check();
            }
            afterChecks();
            pinSlices();
        } catch (RdmaException e) {
            if (!has(Verb.FLUSH)) {
                throw e;
            }
            mistake = e; // refused on the poller, in its turn, where what was subscribed behind it can see that
        }
    }

    private void pinSlices() {
        int pinned = 0;
        try {
            for (; pinned < stepCount(); pinned++) {
                RegionSlice slice = step(pinned).slice();
                if (slice != null) {
                    slice.pin();
                }
            }
        } catch (RdmaException e) {
            unpin(pinned);
            throw e;
        }
    }

    private void unpin(int steps) {
        for (int i = 0; i < steps; i++) {
            RegionSlice slice = step(i).slice();
            if (slice != null) {
                giveBack(slice);
            }
        }
    }

    @Override
    protected final void start() {
        if (mistake == null) {
            // Not noted as a failure in its turn, or batches that keep coming would fail each other for ever.
            session().flushes.check(this);
        }
        try {
            if (mistake != null) {
                throw mistake;
            }
            for (int i = 0; i < stepCount(); i++) {
                borrow(step(i).slice());
            }
            grant().admit(this);
            admitted = true;
        } finally {
            if (!admitted && has(Verb.FLUSH)) {
                noteFailedFlush();
            }
        }
    }

    private void noteFailedFlush() {
        failedFlush = true;
        // One that was refused comes after all that have been admitted.
        long turn = admitted ? sequence() : session().link.backlogs().ordered().mark();
        for (int i = proved; i < stepCount(); i++) {
            if (step(i).verb == Verb.FLUSH) {
                grant().onFlushFailed(step(i), turn);
            }
        }
        session().flushes.onFailed(this, admitted);
    }

    /** No flush among the steps before {@code end} is in flight, and none has failed. */
    private void noteFlushed(int end) {
        for (; proved < end; proved++) {
            if (step(proved).verb == Verb.FLUSH) {
                grant().onFlushed(step(proved), sequence());
            }
        }
    }

    /** Returns whether the current step may begin, which for some is only behind flushes that have succeeded. */
    private boolean passesFlushes(Step<?> step) {
        boolean gated = step.verb == Verb.ATOMIC_WRITE
                || step.returnsWord()
                || (current() > 0 && step(current() - 1).verb == Verb.FLUSH);
        if (!gated) {
            return true;
        }
        if (session().flushes.areInFlight()) {
            return false;
        }
        noteFlushed(current());
        if (step.verb == Verb.ATOMIC_WRITE) {
            grant().checkFlushed(sequence(), outcome());
        }
        return true;
    }

    @Override
    protected final void release() {
        unpin(mistake == null ? stepCount() : 0);
        if (admitted) {
            grant().leave();
        }
        if (failedFlush) {
            session().flushes.onTold();
        }
    }

    @Override
    protected final boolean advance() {
        if (!isStarted()) {
            session().outbox.sendWhatCanGo();
        }
        // All registered first, so that a batch does not stop half-way for want of locked memory.
        for (int i = 0; !isStarted() && i < stepCount(); i++) {
            if (step(i).needsRegistration() && registration(step(i)) == 0) {
                return false;
            }
        }
        for (boolean more = stepCount() > 0; more; more = moveOn(), position = 0) {
            Step<?> step = step(current());
            if ((position == 0 && !passesFlushes(step)) || !post(step)) {
                return false;
            }
        }
        return true;
    }

    private long registration(Step<?> step) {
        return session().link.queues().registration(requireNonNull(step.slice()).memory());
    }

    private boolean post(Step<?> step) {
        boolean notifies = step.verb == Verb.WRITE_WITH_IMMEDIATE;
        if (notifies && !session().notifications.hasCredit()) {
            return false;
        }
        while (position < step.length()) {
            if (!postPiece(step)) {
                return false;
            }
        }
        if (notifies && step.method() == Counters.Method.SUPPLIED && !request(step, Requests.NOTIFY, 0)) {
            return false;
        }
        if (notifies) {
            session().notifications.takeCredit();
        }
        return true;
    }

    private boolean postPiece(Step<?> step) {
        RegionSlice slice = step.slice();
        if (slice != null) {
            // Its bytes are copied now, and an earlier read may be about to fill that very slice.
            if (step.isStaged()
                    && step.verb != Verb.READ
                    && session().link.queues().hasReadsInFlight()) {
                return false;
            }
            slice.checkCopy(position, BufferPool.LARGE, step.verb == Verb.READ);
        }
        boolean supplied = step.method() == Counters.Method.SUPPLIED;
        int part = (int) Math.min(step.length() - position, Requests.MAX_BYTES);
        return switch (step.verb) {
            case READ -> supplied ? request(step, Requests.READ, part) : transfer(step, Effect.READ);
            case FETCH_AND_ADD -> supplied ? request(step, Requests.FETCH_AND_ADD, part) : atomic(step);
            case COMPARE_AND_SWAP -> supplied ? request(step, Requests.COMPARE_AND_SWAP, part) : atomic(step);
            case ATOMIC_WRITE -> supplied ? request(step, Requests.ATOMIC_WRITE, part) : atomic(step);
            case FLUSH -> flush(step);
            default -> step.writesNatively() ? transfer(step, Effect.WRITE) : request(step, Requests.WRITE, part);
        };
    }

    private boolean request(Step<?> step, int kind, int length) {
        Requester requester = session().requester;
        if (!requester.admits(Requester.effectOf(kind))) {
            return false;
        }
        posted(requester.request(this, kind, step, position, length), length);
        return true;
    }

    private boolean transfer(Step<?> step, Effect effect) {
        Queues queues = session().link.queues();
        int length = (int) Math.min(restOfWindow(step), MAX_PIECE);
        long address = grant().offer().addressAt(step.offset + position);
        if (!(effect == Effect.WRITE ? queues.admitsWrite(address, length) : queues.admits(effect))) {
            return false;
        }
        RegionSlice slice = step.isStaged() ? null : step.slice();
        Buffer staging = slice == null ? queues.buffers().acquire(length) : null;
        length = staging == null ? length : Math.min(length, staging.capacity());
        boolean notifies = step.verb == Verb.WRITE_WITH_IMMEDIATE
                && position + length == step.length()
                && step.method() == Counters.Method.NATIVE;
        if (notifies && !session().transfers.takeCreditForImmediate()) {
            if (staging != null) {
                queues.buffers().release(staging);
            }
            return false;
        }
        if (staging != null && effect == Effect.WRITE) {
            step.copyOut(position, staging.bytes, 0, length);
        }
        Piece piece = queues.post(this, step.verb, effect, length, staging);
        if (effect == Effect.WRITE) {
            queues.onWrite(address, length);
        }
        if (slice != null) {
            queues.work().segment(slice.address() + position, length, registration(step));
        }
        if (notifies) {
            queues.work().immediate((int) step.operand);
        }
        aim(step.offset + position);
        posted(piece, length);
        return true;
    }

    private boolean atomic(Step<?> step) {
        Queues queues = session().link.queues();
        if (!queues.admits(Effect.WRITE)) {
            return false;
        }
        Buffer word = step.returnsWord() ? queues.buffers().acquire(Long.BYTES) : null;
        Piece piece = queues.post(this, step.verb, Effect.WRITE, Long.BYTES, word);
        queues.work().operands(step.operand, step.compare());
        aim(step.offset);
        posted(piece, Long.BYTES);
        return true;
    }

    private boolean flush(Step<?> step) {
        Queues queues = session().link.queues();
        Counters.Method method = step.method();
        if (method == Counters.Method.SUPPLIED) {
            if (!request(step, step.isDurableFlush() ? Requests.PERSIST : Requests.FLUSH_VISIBLE, 0)) {
                return false;
            }
            position = step.length();
        } else if (!queues.admits(Effect.READ)) {
            return false;
        } else if (method == Counters.Method.NATIVE) {
            long length = Math.min(restOfWindow(step), queues.maxTransfer());
            Piece piece = queues.post(this, Verb.FLUSH, Effect.READ, 0, null);
            queues.work().operands(length, 0);
            if (step.isDurableFlush()) {
                queues.work().flag(WorkRecords.PERSISTENT);
            }
            aim(step.offset + position);
            posted(piece, length);
        } else {
            // A read is not answered until every write before it on the connection has landed.
            Piece piece = queues.post(
                    this, Verb.READ, Effect.READ, 1, queues.buffers().acquire(1));
            aim(step.offset + step.length() - 1);
            posted(piece, step.length());
        }
        session().flushes.onPosted();
        return true;
    }

    private long restOfWindow(Step<?> step) {
        return Math.min(step.length() - position, grant().offer().roomAt(step.offset + position));
    }

    private void aim(long offset) {
        GrantOffer offer = grant().offer();
        session().link.queues().work().remote(offer.addressAt(offset), offer.keyAt(offset));
    }

    private void posted(Piece piece, long length) {
        piece.step = current();
        piece.position = position;
        position += length;
    }

    @Override
    protected final void onPiece(Piece piece) {
        Step<?> step = step(piece.step);
        Buffer buffer = piece.buffer();
        if (step.verb == Verb.FLUSH) {
            session().flushes.onCompleted();
        } else if (buffer != null && step.returnsWord()) {
            onWord(piece.step, buffer.bytes.getLong(0));
        } else if (buffer != null && step.verb == Verb.READ) {
            onRead(piece, 0, buffer.bytes, 0, piece.length());
        }
    }

    /** The owner has performed a request. */
    final void onAnswer(Piece piece, ByteBuffer bytes, int index, int length) {
        Step<?> step = step(piece.step);
        Frames.require(
                step.verb != Verb.READ && (!step.returnsWord() || length == Long.BYTES),
                "an answer has the wrong length");
        if (step.returnsWord()) {
            onWord(piece.step, bytes.getLong(index));
        }
    }

    /** Bytes have come that belong {@code skip} bytes into a piece of a read. */
    final void onRead(Piece piece, int skip, ByteBuffer bytes, int index, int length) {
        Step<?> step = step(piece.step);
        Frames.require(step.verb == Verb.READ, "it sent bytes for what is no read");
        RegionSlice slice = step.slice();
        long at = piece.position + skip;
        if (slice == null) {
            onBytes(at, bytes, index, length);
            return;
        }
        try {
            slice.checkCopy(at, length, true);
        } catch (RdmaException e) {
            stop(asOwnFailure(e));
            return;
        }
        slice.memory().copyFrom(slice.start() + at, bytes, index, length);
    }

    final boolean onlyReads() {
        return IntStream.range(0, stepCount()).allMatch(index -> step(index).verb == Verb.READ);
    }

    final boolean has(Verb verb) {
        for (int i = 0; i < stepCount(); i++) {
            if (step(i).verb == verb) {
                return true;
            }
        }
        return false;
    }

    @Override
    protected final void onStopped() {
        if ((admitted || isCancelled()) && !failedFlush && has(Verb.FLUSH)) {
            noteFailedFlush();
        }
    }

    @Override
    protected final void onOutcome(@Nullable Throwable error) {
        if (error == null) {
            noteFlushed(stepCount());
        }
        Counters counters = session().link.counters();
        for (int i = 0; i < stepCount(); i++) {
            Step<?> step = step(i);
            if (error == null) {
                counters.count(step.verb, step.method(), step.verb == Verb.FLUSH ? 0 : step.length());
                if (step.isDurableFlush()) {
                    counters.countDurableFlush(step.method());
                }
            } else {
                counters.countError(step.verb);
            }
        }
    }
}
