package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.link.Effect;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.Buffer;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.memory.Slice;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;

/** One operation of an endpoint: exactly one work request. */
final class Posting<T> extends Call<T> {
    /**
     * What to post. The operand is the immediate, the delta, the new value or the length to flush; a flush
     * with something to compare is persistent.
     */
    record Work(Verb verb, @Nullable Slice slice, long address, long key, long operand, long compare) {}

    private record Entry(
            Verb verb,
            Optional<Slice> slice,
            long length,
            OptionalInt immediate,
            boolean isRemoteWrite,
            Optional<RdmaException> error)
            implements Completion {}

    private final Link link;
    private final CompletionStream completions;
    private final Work work;
    private @Nullable RegionSlice local;
    private int length;
    private OptionalInt immediate = OptionalInt.empty();
    private boolean remoteWrite;
    private long oldValue;

    Posting(CoreSubscriber<? super T> subscriber, Link link, CompletionStream completions, Work work) {
        super(subscriber);
        this.link = link;
        this.completions = completions;
        this.work = work;
    }

    @Override
    protected Poller poller() {
        return link.poller();
    }

    private boolean returnsWord() {
        return work.verb == Verb.FETCH_AND_ADD || work.verb == Verb.COMPARE_AND_SWAP;
    }

    @Override
    protected void prepare() {
        if (!Abilities.has(link.queues().abilities(), Abilities.of(work.verb))) {
            throw new UnsupportedException("This " + link.transport() + " endpoint has no native " + work.verb
                    + ". Check capabilities() first, or use a Connection, which supplies it.");
        }
        if ((returnsWord() || work.verb == Verb.ATOMIC_WRITE) && work.address % Long.BYTES != 0) {
            throw new AccessException(
                    "An atomic needs an address that is a multiple of 8, not " + work.address + ".", outcome());
        }
        if (work.verb == Verb.FLUSH) {
            checkLength(work.operand);
        }
        if (work.slice != null) {
            RegionSlice slice = RegionSlice.of(work.slice, link.memories());
            checkLength(slice.length());
            if (work.verb == Verb.READ || work.verb == Verb.RECEIVE) {
                slice.checkWritable();
            }
            slice.pin();
            local = slice;
        }
    }

    private void checkLength(long bytes) {
        if (bytes < 0 || bytes > link.queues().maxTransfer()) {
            throw new LimitException("One work request takes 0 to "
                    + link.queues().maxTransfer() + " bytes, not " + bytes + ". Post it in parts.");
        }
    }

    @Override
    protected void release() {
        if (local != null) {
            local.unpin();
        }
    }

    @Override
    protected void start() {
        checkState(link, work.verb);
        if (work.verb != Verb.RECEIVE) {
            link.ordered().admit(this);
        } else if (link.receives().size() < link.settings().queueDepth()) {
            link.receives().append(this);
        } else {
            throw new LimitException("The receive queue is full with "
                    + link.receives().size() + " receives. Post more as they complete, or raise queueDepth.");
        }
    }

    /** As verbs does, refuses all but receives before the endpoint is connected, and everything after it has ended. */
    static void checkState(Link link, Verb verb) {
        if (!link.isUsable()) {
            throw ended(link.closedError(RdmaException.Outcome.NOT_PERFORMED));
        }
        if (verb != Verb.RECEIVE && !link.isConnected()) {
            throw new InvalidStateException("This endpoint is not connected yet. Wait for connect or accept.");
        }
    }

    private static InvalidStateException ended(RdmaException why) {
        return new InvalidStateException("This endpoint has ended. " + why.getMessage());
    }

    @Override
    protected RdmaException endedError() {
        return ended(super.endedError());
    }

    @Override
    protected boolean advance() {
        Queues queues = link.queues();
        if (!completions.admits(work.verb) || (work.verb != Verb.RECEIVE && !queues.admits(Effect.NONE))) {
            return false;
        }
        long registration = local == null ? 0 : queues.registration(local.memory());
        if (local != null && registration == 0) {
            return false;
        }
        Buffer word = returnsWord() ? queues.buffers().acquire(Long.BYTES) : null;
        length = local != null ? (int) local.length() : work.verb == Verb.FLUSH ? 0 : Long.BYTES;
        queues.post(this, work.verb, Effect.NONE, length, word);
        WorkRecords record = queues.work();
        if (local != null) {
            record.segment(local.address(), length, registration);
        }
        record.remote(work.address, work.key);
        record.operands(work.operand, work.compare);
        if (work.verb == Verb.WRITE_WITH_IMMEDIATE) {
            record.immediate((int) work.operand);
        } else if (work.verb == Verb.FLUSH && work.compare != 0) {
            record.persistent();
        }
        return true;
    }

    @Override
    protected void onPiece(Piece piece) {
        length = piece.length();
        if (work.verb == Verb.RECEIVE) {
            immediate = piece.hasImmediate() ? OptionalInt.of(piece.immediate()) : OptionalInt.empty();
            remoteWrite = piece.wasWrite();
        } else if (returnsWord()) {
            oldValue = requireNonNull(piece.buffer()).bytes.getLong(0);
        }
    }

    @Override
    protected void onOutcome(@Nullable Throwable error) {
        if (error == null) {
            link.counters().count(work.verb, Counters.Method.NATIVE, length);
        } else {
            link.counters().countError(work.verb);
        }
        if (isStarted() && completions.hasSubscriber()) {
            completions.add(entry((RdmaException) error));
        }
    }

    private Completion entry(@Nullable RdmaException error) {
        return new Entry(
                work.verb,
                Optional.ofNullable(work.slice),
                error == null ? length : 0,
                immediate,
                remoteWrite,
                Optional.ofNullable(error));
    }

    @Override
    @SuppressWarnings("unchecked") // LinkedEndpoint pairs each verb with its type
    protected @Nullable T result() {
        if (work.verb == Verb.RECEIVE) {
            return (T) entry(null);
        }
        return returnsWord() ? (T) Long.valueOf(oldValue) : null;
    }
}
