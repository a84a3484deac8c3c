package io.reactorrdma.internal.link;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.poller.Task;
import org.jspecify.annotations.Nullable;

/**
 * The one descriptor of an operation. It waits in a {@link Backlog}, is posted in one or more {@link Piece}s, and ends
 * exactly once, when none of them is in flight. Poller only.
 */
public abstract class Operation extends Task {
    /** The failure of an operation that was cancelled before it was posted. Nobody is told. */
    @SuppressWarnings("StaticAssignmentOfThrowable") // a sentinel, never thrown
    public static final RdmaException CANCELLED = new InvalidStateException("The operation was cancelled.");

    @Nullable
    Backlog backlog;

    @Nullable
    Operation earlier;

    @Nullable
    Operation later;

    @Nullable
    Throwable failure;

    long sequence;
    char piecesInFlight; // the deepest queue and all requests add up to less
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

    /** One piece has succeeded. Its buffer is valid until this returns. */
    protected void onPiece(Piece piece) {}

    /** One piece has failed, and the link lives on. */
    protected void onPieceFailed(Piece piece) {}

    /** The operation will fail while its link lives on. Pieces of it may still be in flight. */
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
        return onDevice && piecesInFlight > 0;
    }

    /** For what reaches the peer in something other than a piece of its own. */
    public final void markStarted() {
        started = true;
    }

    /** Returns whether nothing of it is left to post. */
    public final boolean isPosted() {
        return posted;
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

    /** Returns its place in its backlog, from 1; see {@link Backlog#mark}. */
    protected final long sequence() {
        return sequence;
    }

    /** Returns whether this joined its backlog after {@code other}. */
    public final boolean isBehind(Operation other) {
        return sequence > other.sequence;
    }

    /** Posts no more of it, and ends it, with {@code error} or else well, once its pieces have. */
    public final void stop(@Nullable Throwable error) {
        if (ended) {
            return;
        }
        boolean fails = error != null && failure == null;
        if (fails) {
            failure = error;
        }
        posted = true;
        if (backlog != null) {
            backlog.skip(this);
        }
        if (fails) {
            onStopped();
        }
        endIfDone();
    }

    final void endIfDone() {
        if (posted && piecesInFlight == 0) {
            end();
        }
    }

    final void end() {
        if (!ended) {
            ended = true;
            if (backlog != null) {
                backlog.remove(this);
            }
            onEnd(failure);
        }
    }
}
