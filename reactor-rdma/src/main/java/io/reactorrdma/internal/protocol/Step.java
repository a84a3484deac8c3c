package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.wire.GrantOffer;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;

/** What one one-sided operation is to do, and how it will be done. Immutable; it is also that operation's Mono. */
final class Step<T> extends Mono<T> {
    final RemoteGrant grant;
    final Verb verb;
    final long offset;

    /** The immediate, the delta or the new value. */
    final long operand;

    /** The length; or, for compare-and-swap, the value to compare. One field keeps a Mono small. */
    private final long extent;

    /** A slice, the bytes to write, or the kind of flush; null for a word, and for a read onto the heap. */
    private final @Nullable Object data;

    Step(RemoteGrant grant, Verb verb, long offset, long length, @Nullable Object data, long operand, long compare) {
        this.grant = grant;
        this.verb = verb;
        this.offset = offset;
        this.data = data;
        this.operand = operand;
        extent = verb == Verb.COMPARE_AND_SWAP ? compare : length;
    }

    @Override
    public void subscribe(CoreSubscriber<? super T> subscriber) {
        new SingleOperation<>(subscriber, this).subscribe();
    }

    /** Returns the local slice of a step that has passed {@link #check}, if it has one. */
    @Nullable
    RegionSlice slice() {
        return data instanceof RegionSlice slice ? slice : null;
    }

    long length() {
        return verb == Verb.COMPARE_AND_SWAP ? Long.BYTES : extent;
    }

    long compare() {
        return verb == Verb.COMPARE_AND_SWAP ? extent : 0;
    }

    boolean isDurableFlush() {
        return data == Flush.DURABLE;
    }

    boolean returnsWord() {
        return verb == Verb.FETCH_AND_ADD || verb == Verb.COMPARE_AND_SWAP;
    }

    /** Throws for every mistake that can be seen from here, any of which would end a queue pair. */
    void check() {
        GrantOffer offer = grant.offer();
        long length = length();
        if ((offset | length) < 0 || length > offer.length() - offset) {
            throw refusal(length + " bytes at offset " + offset + " are not within a remote region of " + offer.length()
                    + " bytes.");
        }
        Access needed = rightNeeded();
        if (needed != null && (offer.rights() & Rights.of(needed)) == 0) {
            throw refusal(verb + " needs Access." + needed + ", which this grant lacks. The peer must expose it so.");
        }
        if ((returnsWord() || verb == Verb.ATOMIC_WRITE) && (offset + offer.misalignment()) % Long.BYTES != 0) {
            throw refusal("An atomic needs a word aligned to 8 bytes, and offset " + offset + " is not"
                    + (offer.misalignment() == 0 ? "." : ": the peer exposed a slice that is itself not aligned."));
        }
        if (isDurableFlush() && offer.durability() == GrantOffer.Durability.NONE) {
            throw new UnsupportedException(
                    "This remote region is plain memory, which cannot be made durable. Ask for Flush.VISIBLE, or"
                            + " have the peer expose a file or pmem region.");
        }
        if (data instanceof Slice slice) {
            RegionSlice local = RegionSlice.of(slice, grant.session().link.memories());
            if (verb == Verb.READ) {
                local.checkWritable();
            }
        }
    }

    private @Nullable Access rightNeeded() {
        return switch (verb) {
            case READ -> Access.READ;
            case FETCH_AND_ADD, COMPARE_AND_SWAP -> Access.ATOMIC;
            case FLUSH -> null;
            default -> Access.WRITE;
        };
    }

    private static AccessException refusal(String message) {
        return new AccessException(message, RdmaException.Outcome.NOT_PERFORMED);
    }

    /** Returns how it is done, which follows from what both ends can do and what the grant allows. */
    Counters.Method method() {
        if (data instanceof Flush flush) {
            return grant.methodOf(flush);
        }
        boolean isNative =
                switch (verb) {
                    case READ -> grant.isNative(Abilities.READ, Rights.READ);
                    case FETCH_AND_ADD, COMPARE_AND_SWAP -> grant.isNative(Abilities.ATOMIC, Rights.ATOMIC);
                    case ATOMIC_WRITE -> grant.isNative(Abilities.ATOMIC_WRITE, Rights.WRITE);
                    case WRITE_WITH_IMMEDIATE ->
                        length() > 0 && grant.isNative(Abilities.WRITE_IMMEDIATE, Rights.WRITE);
                    default -> writesNatively();
                };
        return isNative ? Counters.Method.NATIVE : Counters.Method.SUPPLIED;
    }

    /** Returns whether the bytes of a write go natively, whichever way its immediate goes. */
    boolean writesNatively() {
        return grant.isNative(Abilities.WRITE, Rights.WRITE);
    }

    /** Returns whether its bytes pass through a buffer of ours, because the transport cannot be given its own. */
    boolean isStaged() {
        Queues queues = grant.session().link.queues();
        return !(data instanceof RegionSlice slice)
                || queues.stages(slice.memory())
                || (verb == Verb.READ && queues.domain().readsByWriting());
    }

    /** Returns whether the device itself uses the local slice, which must then be registered. */
    boolean needsRegistration() {
        return !isStaged()
                && length() > 0
                && (verb == Verb.READ ? method() == Counters.Method.NATIVE : writesNatively());
    }

    /** Copies some of the bytes to write. */
    void copyOut(long position, ByteBuffer target, int index, int count) {
        if (data instanceof RegionSlice slice) {
            slice.memory().copyTo(slice.start() + position, target, index, count);
        } else {
            target.put(index, (byte[]) requireNonNull(data), (int) position, count);
        }
    }
}
