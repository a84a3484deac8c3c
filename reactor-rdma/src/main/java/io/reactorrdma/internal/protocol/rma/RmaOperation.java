package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One or more steps, each on a grant and posted as however many work requests it takes.
 *
 * <p>An atomic write announces what the flushes before it have proved: it waits for them, and fails if one does.
 */
public abstract class RmaOperation<T> extends UserOperation<T> {
    private final RmaInitiator initiator;

    /** How far the current step has been posted. */
    private long position;

    private @Nullable RdmaException mistake;
    private boolean failedFlush;

    RmaOperation(RmaInitiator initiator) {
        this.initiator = initiator;
    }

    abstract int stepCount();

    abstract RmaOp step(int index);

    abstract RemoteGrant grant(int step);

    /** Returns the index of the step that is being posted. */
    int current() {
        return 0;
    }

    /** Returns whether there was another step to go on to. */
    boolean moveOn() {
        return false;
    }

    /** Returns the first step that may have a flush that is yet to succeed. */
    int firstUnproved() {
        return 0;
    }

    void setFirstUnproved(int index) {}

    /** The old value of an atomic has come. */
    abstract void onWord(int step, long old);

    /** Bytes of a read that has no slice have come. */
    abstract void onBytes(long at, ByteBuffer bytes, int index, int length);

    /** On the subscribing thread, once the steps have passed their checks. */
    void afterChecks() {}

    /** Stops the operations on a grant that have something left to post, for each that {@code failure} has one for. */
    static void stopUnposted(
            RmaInitiator initiator, RemoteGrant grant, Function<RmaOperation<?>, @Nullable RdmaException> failure) {
        for (Operation waiting : initiator.unposted()) {
            RdmaException error =
                    waiting instanceof RmaOperation<?> ours && ours.uses(grant, false) ? failure.apply(ours) : null;
            if (error != null) {
                waiting.stop(error);
            }
        }
    }

    /** A grant's file has failed: from here on it can only be read. */
    static void onStorageFailed(RmaInitiator initiator, RemoteGrant grant, String reason) {
        grant.onStorageFailed(reason);
        stopUnposted(
                initiator,
                grant,
                waiting -> waiting.uses(grant, true) ? RemoteGrant.storageError(reason, waiting.outcome()) : null);
    }

    @Override
    protected final ChannelContext context() {
        return initiator.context;
    }

    @Override
    protected final void prepare() {
        try {
            for (int i = 0; i < stepCount(); i++) {
                initiator.check(grant(i), step(i));
            }
            afterChecks();
            pinSlices();
        } catch (RdmaException e) {
            if (!has(Verb.FLUSH)) {
                throw e;
            }
            mistake = e; // refused on the loop, in its turn, where what was subscribed behind it can see that
        }
    }

    private void pinSlices() {
        int pinned = 0;
        try {
            for (; pinned < stepCount(); pinned++) {
                RegionSlice slice = step(pinned).local();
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
            RegionSlice slice = step(i).local();
            if (slice != null) {
                giveBack(slice);
            }
        }
    }

    @Override
    protected final void start() {
        // Not noted as a failure in its turn, or batches that keep coming would fail each other for ever.
        if (mistake == null && initiator.isBehindFailedFlush() && has(Verb.ATOMIC_WRITE)) {
            throw behindFailure();
        }
        try {
            if (mistake != null) {
                throw mistake;
            }
            initiator.checkOpen();
            for (int i = 0; i < stepCount(); i++) {
                borrow(step(i).local());
                grant(i).checkTakes(step(i));
            }
            initiator.admit(this);
            for (int i = 0; i < stepCount(); i++) {
                grant(i).enter();
            }
        } finally {
            if (!wasAdmitted() && has(Verb.FLUSH)) {
                noteFailedFlush();
            }
        }
    }

    private boolean wasAdmitted() {
        return sequence() != 0;
    }

    private void noteFailedFlush() {
        failedFlush = true;
        // One that was refused comes after all that have been admitted.
        long sequence = wasAdmitted() ? sequence() : initiator.lastSequence();
        for (int i = firstUnproved(); i < stepCount(); i++) {
            if (step(i).verb() == Verb.FLUSH) {
                grant(i).onFlushFailed(step(i), sequence);
            }
        }
        initiator.onFlushFailed(this::stopAtomicWritesBehind);
    }

    private void stopAtomicWritesBehind() {
        for (Operation waiting : wasAdmitted() ? initiator.unposted() : List.<Operation>of()) {
            if (waiting instanceof RmaOperation<?> behind && behind.isBehind(this) && behind.has(Verb.ATOMIC_WRITE)) {
                behind.stop(behind.behindFailure());
            }
        }
    }

    private AccessException behindFailure() {
        return new AccessException(
                "The flush that this atomic write was queued behind has failed or was cancelled. Repeat both.",
                outcome());
    }

    /** No flush among the steps before {@code end} is in flight, and none has failed. */
    private void noteFlushed(int end) {
        for (int i = firstUnproved(); i < end; i++) {
            if (step(i).verb() == Verb.FLUSH) {
                grant(i).onFlushed(step(i), sequence());
            }
        }
        setFirstUnproved(end);
    }

    /** Returns whether the current step may begin, which for some is only behind flushes that have succeeded. */
    private boolean passesFlushes(RmaOp step) {
        boolean gated = step.verb() == Verb.ATOMIC_WRITE
                || step.returnsWord()
                || (current() > 0 && step(current() - 1).verb() == Verb.FLUSH);
        if (!gated) {
            return true;
        }
        if (initiator.hasFlushesInFlight()) {
            return false;
        }
        noteFlushed(current());
        if (step.verb() == Verb.ATOMIC_WRITE) {
            grant(current()).checkFlushed(sequence(), outcome());
        }
        return true;
    }

    @Override
    protected final void release() {
        unpin(mistake == null ? stepCount() : 0);
        for (int i = 0; wasAdmitted() && i < stepCount(); i++) {
            initiator.leave(grant(i));
        }
        if (failedFlush) {
            initiator.onFlushFailureTold();
        }
    }

    @Override
    protected final boolean advance() {
        if (!isStarted()) {
            initiator.sendEarlierMessages();
        }
        // All registered first, so that a batch does not stop half-way for want of locked memory.
        for (int i = 0; !isStarted() && i < stepCount(); i++) {
            if (!initiator.register(grant(i), step(i))) {
                return false;
            }
        }
        for (boolean more = stepCount() > 0; more; more = moveOn(), position = 0) {
            RmaOp step = step(current());
            if ((position == 0 && !passesFlushes(step)) || !post(step)) {
                return false;
            }
        }
        return true;
    }

    private boolean post(RmaOp step) {
        if (!initiator.hasCreditFor(step)) {
            return false;
        }
        for (long length = step.length(); position < length; ) {
            long covered = initiator.postNext(this, grant(current()), step, current(), position);
            if (covered == RmaPoster.BLOCKED) {
                return false;
            }
            position += covered;
        }
        return initiator.finishStep(this, grant(current()), step, current());
    }

    @Override
    public final void onData(WorkRequest work, int skip, ByteBuffer bytes, int index, int length) {
        RmaOp step = step(work.step());
        RegionSlice slice = step.local();
        long at = work.position() + skip;
        if (step.returnsWord()) {
            onWord(work.step(), bytes.getLong(index));
        } else if (slice != null) {
            fill(slice, at, bytes, index, length);
        } else if (step.target() != null) {
            fill(step.target(), (int) at, bytes, index, length);
        } else if (step.verb() == Verb.READ) {
            onBytes(at, bytes, index, length);
        }
    }

    private synchronized void fill(ByteBuffer target, int at, ByteBuffer bytes, int index, int length) {
        if (!isCancelled()) {
            target.put(at, bytes, index, length);
        }
    }

    /**
     * Taking the lock waits for a copy that is under way, so the caller's buffer is its own once the cancel
     * returns.
     */
    @Override
    protected final synchronized void onCancelling() {}

    private void fill(RegionSlice slice, long at, ByteBuffer bytes, int index, int length) {
        try {
            slice.checkCopy(at, length, true);
        } catch (RdmaException e) {
            stop(asOwnFailure(e));
            return;
        }
        slice.memory().copyFrom(slice.start() + at, bytes, index, length);
    }

    @Override
    public final void onWorkCompleted(WorkRequest work) {
        initiator.onCompleted(work, step(work.step()));
        if (work instanceof EmulatedRmaRequester.Request request && request.storageFailure != null) {
            onStorageFailed(initiator, grant(work.step()), request.storageFailure);
        }
    }

    private boolean uses(RemoteGrant grant, boolean beyondReading) {
        for (int i = 0; i < stepCount(); i++) {
            if (grant(i) == grant && (!beyondReading || step(i).verb() != Verb.READ)) {
                return true;
            }
        }
        return false;
    }

    private boolean has(Verb verb) {
        for (int i = 0; i < stepCount(); i++) {
            if (step(i).verb() == verb) {
                return true;
            }
        }
        return false;
    }

    @Override
    protected final void onStopped() {
        if ((wasAdmitted() || isCancelled()) && !failedFlush && has(Verb.FLUSH)) {
            noteFailedFlush();
        }
    }

    @Override
    protected final void onOutcome(@Nullable Throwable error) {
        if (error == null) {
            noteFlushed(stepCount());
        }
        for (int i = 0; i < stepCount(); i++) {
            initiator.count(grant(i), step(i), error);
        }
    }
}
