package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.transport.RmaMethod;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import org.jspecify.annotations.Nullable;

/** One grant of the peer's: what it allows, how each operation on it is done, and what has become of it. */
public final class RemoteGrant {
    private final GrantOffer offer;

    /** What both ends can do natively, and the grant's windows allow. */
    private final VerbSet nativeVerbs;

    // The event loop's.
    private final UnflushedRanges unflushed = new UnflushedRanges();
    private int operations;
    private boolean revoked;
    private @Nullable String storageFailure;

    RemoteGrant(GrantOffer offer, VerbSet shared) {
        this.offer = offer;
        nativeVerbs = shared.and(VerbSet.of(verb -> (offer.windowRights() & windowRightFor(verb)) != 0));
    }

    private static int windowRightFor(Verb verb) {
        return switch (verb) {
            case READ -> AccessFlags.READ;
            case WRITE, WRITE_WITH_IMMEDIATE, ATOMIC_WRITE -> AccessFlags.WRITE;
            case FETCH_AND_ADD, COMPARE_AND_SWAP -> AccessFlags.ATOMIC;
            case FLUSH -> AccessFlags.FLUSH | AccessFlags.PERSIST;
            default -> 0;
        };
    }

    static AccessException revokedError(RdmaException.Outcome outcome) {
        return new AccessException(
                "The peer has revoked this grant. Open the region again, if it is exposed anew.", outcome);
    }

    static StorageException storageError(String reason, RdmaException.Outcome outcome) {
        return new StorageException("The peer says: " + reason + " Its owner must open the region again.", outcome);
    }

    public GrantOffer offer() {
        return offer;
    }

    /** Returns whether it is live, and can be written to natively. */
    public boolean takesNativeWrites() {
        return !revoked && isNative(Verb.WRITE);
    }

    boolean isNative(Verb verb) {
        return nativeVerbs.isNative(verb);
    }

    RmaMethod methodOf(RmaOp op) {
        if (op.verb() == Verb.FLUSH) {
            return methodOfFlush(op.isDurableFlush());
        }
        return isNative(op.verb()) && (op.verb() != Verb.WRITE_WITH_IMMEDIATE || op.length() > 0)
                ? RmaMethod.NATIVE
                : RmaMethod.EMULATED;
    }

    public RmaMethod methodOfFlush(boolean durable) {
        if (durable && offer.durability() != GrantOffer.Durability.DIRECT) {
            return RmaMethod.EMULATED;
        }
        if (isNative(Verb.FLUSH) && (offer.windowRights() & (durable ? AccessFlags.PERSIST : AccessFlags.FLUSH)) != 0) {
            return RmaMethod.NATIVE;
        }
        return isNative(Verb.READ) ? RmaMethod.READ : RmaMethod.EMULATED;
    }

    /** Throws for every mistake that the offer shows, any of which would end a queue pair. Any thread. */
    void check(RmaOp op) {
        long offset = op.offset();
        long length = op.length();
        if ((offset | length) < 0 || length > offer.length() - offset) {
            throw refusal(length + " bytes at offset " + offset + " are not within a remote region of " + offer.length()
                    + " bytes.");
        }
        Access needed = accessFor(op.verb());
        if (needed != null && (offer.rights() & windowRightFor(op.verb())) == 0) {
            throw refusal(
                    op.verb() + " needs Access." + needed + ", which this grant lacks. The peer must expose it so.");
        }
        if ((op.returnsWord() || op.verb() == Verb.ATOMIC_WRITE) && (offset + offer.misalignment()) % Long.BYTES != 0) {
            throw refusal("An atomic needs a word aligned to 8 bytes, and offset " + offset + " is not"
                    + (offer.misalignment() == 0 ? "." : ": the peer exposed a slice that is itself not aligned."));
        }
        if (op.isDurableFlush() && offer.durability() == GrantOffer.Durability.NONE) {
            throw new UnsupportedException(
                    "This remote region is plain memory, which cannot be made durable. Ask for Flush.VISIBLE, or"
                            + " have the peer expose a file or pmem region.");
        }
    }

    private static @Nullable Access accessFor(Verb verb) {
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

    /** Throws if it is too late for an operation. */
    void checkTakes(RmaOp op) {
        if (revoked) {
            throw revokedError(RdmaException.Outcome.NOT_PERFORMED);
        }
        if (storageFailure != null && op.verb() != Verb.READ) {
            throw storageError(storageFailure, RdmaException.Outcome.NOT_PERFORMED);
        }
    }

    void onStorageFailed(String reason) {
        storageFailure = reason;
    }

    void onRevoked() {
        revoked = true;
    }

    void enter() {
        operations++;
    }

    /** Returns whether that was the last operation, and the revoke is to be answered. */
    boolean leave() {
        return --operations == 0 && revoked;
    }

    /** What is outside the region cannot be flushed again. If all of it is, any part may have been meant. */
    void onFlushFailed(RmaOp flush, long sequence) {
        long size = offer.length();
        long from = Math.max(0, flush.offset());
        boolean inside = flush.offset() >= 0 && flush.length() >= 0 && from < size;
        if (flush.length() != 0) {
            long to = inside ? from + Math.min(flush.length(), size - from) : size;
            unflushed.onFailed(inside ? from : 0, to, flush.isDurableFlush(), sequence);
        }
    }

    void onFlushed(RmaOp flush, long sequence) {
        if (!unflushed.isEmpty()) {
            unflushed.onFlushed(flush.offset(), flush.offset() + flush.length(), flush.isDurableFlush(), sequence);
        }
    }

    /** Throws if an atomic write with this sequence number would announce what a flush has failed to prove. */
    void checkFlushed(long sequence, RdmaException.Outcome outcome) {
        UnflushedRanges.Range range = unflushed.isEmpty() ? null : unflushed.before(sequence);
        if (range == null) {
            return;
        }
        String remedy = range.durable() && offer.durability() == GrantOffer.Durability.NONE
                ? "This is plain memory, which takes only Flush.VISIBLE. Ask for that, on a new connection or grant."
                : "Flush them again, with Flush." + (range.durable() ? Flush.DURABLE : Flush.VISIBLE) + ".";
        throw new AccessException(
                "An atomic write waits for earlier flushes, and that of " + (range.to() - range.from())
                        + " bytes at offset " + range.from() + " has failed or was cancelled. " + remedy,
                outcome);
    }
}
