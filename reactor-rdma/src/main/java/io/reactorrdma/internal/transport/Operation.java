package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.Task;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The one descriptor of an operation. It waits in a queue, is posted as one or more {@link WorkRequest}s, and ends
 * exactly once, when none of them is in flight. Event loop only.
 */
public abstract class Operation extends Task {
    /** The failure of an operation that was cancelled before it was posted. Nobody is told. */
    @SuppressWarnings("StaticAssignmentOfThrowable") // a sentinel, never thrown
    public static final RdmaException CANCELLED = new InvalidStateException("The operation was cancelled.");

    /** The queue that an operation is in. */
    interface Owner {
        /** Nothing of it is left to post. */
        void skip(Operation operation);

        void remove(Operation operation);
    }

    @Nullable
    Owner queue;

    @Nullable
    Operation earlier;

    @Nullable
    Operation later;

    @Nullable
    Throwable failure;

    long sequence;
    char workInFlight; // the deepest queue and all requests add up to less
    boolean started;
    boolean onDevice;
    boolean posted;
    boolean ended;

    /**
     * Posts as much as it can, and returns whether that was the last of it. If not, it is called again when something
     * has changed. An exception fails this operation alone.
     */
    protected boolean advance() {
        return false;
    }

    /** Bytes have come that belong {@code skip} bytes into a work request. They are valid during the call. */
    public void onData(WorkRequest work, int skip, ByteBuffer bytes, int index, int length) {}

    /** A work request has succeeded. {@link #afterWork} follows. */
    public void onWorkCompleted(WorkRequest work) {}

    /** A work request has failed, and the channel lives on. {@link #stop} and {@link #afterWork} follow. */
    public void onWorkFailed(WorkRequest work) {}

    /** A work request of it has been posted: to a device, or as a frame. */
    public final void onWorkPosted(boolean toDevice) {
        started = true;
        onDevice |= toDevice;
        workInFlight++;
    }

    /** A work request is over, and the transport has taken back what it had for it. */
    public final void afterWork() {
        workInFlight--;
        endIfDone();
    }

    /** A work request has failed in a way that ends the channel. The operation will end with that failure. */
    public final void blame(RdmaException error) {
        failure = failure == null ? error : failure;
    }

    /** The operation will fail while its channel lives on. Work of it may still be in flight. */
    protected void onStopped() {}

    /** The operation has ended, and no device uses its memory. */
    protected abstract void onEnd(@Nullable Throwable error);

    public boolean isCancelled() {
        return false;
    }

    @Override
    protected void run() {}

    /** Returns whether any of it may have reached the peer. */
    public final boolean isStarted() {
        return started;
    }

    /** Returns whether a device may be using its memory now. */
    public final boolean isOnDevice() {
        return onDevice && workInFlight > 0;
    }

    /** For what reaches the peer in something other than a work request of its own. */
    public final void markStarted() {
        started = true;
    }

    /** Returns whether nothing of it is left to post. */
    public final boolean isPosted() {
        return posted;
    }

    /** Returns why it fails, once it does. */
    protected final Throwable failureCause() {
        return requireNonNull(failure);
    }

    public final boolean hasEnded() {
        return ended;
    }

    public final RdmaException.Outcome outcome() {
        return started ? RdmaException.Outcome.UNKNOWN : RdmaException.Outcome.NOT_PERFORMED;
    }

    /** Returns the failure of one part as that of the whole, which is no longer safe to repeat if it has started. */
    public final Throwable asOwnFailure(Throwable error) {
        if (!started || !(error instanceof RdmaException part) || part.outcome() == outcome()) {
            return error;
        }
        String message = "Stopped part of the way. " + part.getMessage();
        if (part instanceof ConnectionClosedException) {
            return new ConnectionClosedException(message, outcome(), part);
        }
        return part instanceof LimitException
                ? new LimitException(message, outcome())
                : new InvalidStateException(message, outcome());
    }

    /** Returns its place in its queue, from 1; or 0 if it has joined none. */
    protected final long sequence() {
        return sequence;
    }

    /** Returns whether nothing has joined its queue after it. */
    protected final boolean isLast() {
        return later == null;
    }

    /** Makes an operation that has ended well as good as new. */
    protected final void reuse() {
        started = false;
        posted = false;
        ended = false;
    }

    /** Returns whether this joined its queue after {@code other}. */
    public final boolean isBehind(Operation other) {
        return sequence > other.sequence;
    }

    /** Posts no more of it, and ends it, with {@code error} or else well, once its work has. */
    public final void stop(@Nullable Throwable error) {
        if (ended) {
            return;
        }
        boolean fails = error != null && failure == null;
        if (fails) {
            failure = error;
        }
        posted = true;
        if (queue != null) {
            queue.skip(this);
        }
        if (fails) {
            onStopped();
        }
        endIfDone();
    }

    private void endIfDone() {
        if (posted && workInFlight == 0) {
            end();
        }
    }

    final void end() {
        if (!ended) {
            ended = true;
            if (queue != null) {
                queue.remove(this);
            }
            onEnd(failure);
        }
    }
}
