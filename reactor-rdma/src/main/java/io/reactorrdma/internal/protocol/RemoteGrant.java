package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.FlushMethod;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Operation;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.GrantOffer;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One grant of the peer's, as a {@link RemoteRegion}. */
final class RemoteGrant implements RemoteRegion {
    private final Session session;
    private final GrantOffer offer;

    // The poller's.
    private final Unflushed unflushed = new Unflushed();
    private int operations;
    private boolean revoked;
    private @Nullable String storageFailure;

    RemoteGrant(Session session, GrantOffer offer) {
        this.session = session;
        this.offer = offer;
    }

    static AccessException revokedError(RdmaException.Outcome outcome) {
        return new AccessException(
                "The peer has revoked this grant. Open the region again, if it is exposed anew.", outcome);
    }

    static StorageException storageError(String reason, RdmaException.Outcome outcome) {
        return new StorageException("The peer says: " + reason + " Its owner must open the region again.", outcome);
    }

    Session session() {
        return session;
    }

    boolean isRevoked() {
        return revoked;
    }

    GrantOffer offer() {
        return offer;
    }

    /** Returns whether both the transport and the grant's windows allow an operation. */
    boolean isNative(int ability, int right) {
        return (offer.windowRights() & right) != 0 && Abilities.has(session.abilities, ability);
    }

    void admit(RemoteOperation<?> operation) {
        session.ending.checkOpen();
        if (revoked) {
            throw revokedError(RdmaException.Outcome.NOT_PERFORMED);
        }
        if (storageFailure != null && !operation.onlyReads()) {
            throw storageError(storageFailure, RdmaException.Outcome.NOT_PERFORMED);
        }
        session.link.backlogs().ordered().admit(operation);
        operations++;
    }

    /** An operation that was admitted has ended. */
    void leave() {
        if (--operations == 0 && revoked) {
            session.control.addLong(Frames.REVOKED, offer.id());
        }
    }

    /** What is outside the region cannot be flushed again. If all of it is, any part may have been meant. */
    void onFlushFailed(Step<?> flush, long turn) {
        long from = Math.max(0, flush.offset);
        boolean inside = flush.offset >= 0 && flush.length() >= 0 && from < length();
        if (flush.length() != 0) {
            long to = inside ? from + Math.min(flush.length(), length() - from) : length();
            unflushed.onFailed(inside ? from : 0, to, flush.isDurableFlush(), turn);
        }
    }

    void onFlushed(Step<?> flush, long turn) {
        if (!unflushed.isEmpty()) {
            unflushed.onFlushed(flush.offset, flush.offset + flush.length(), flush.isDurableFlush(), turn);
        }
    }

    /** Throws if an atomic write in this turn would announce what a flush has failed to prove. */
    void checkFlushed(long turn, RdmaException.Outcome outcome) {
        Unflushed.Range range = unflushed.isEmpty() ? null : unflushed.before(turn);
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

    /** Posts no more, and answers once what is posted has ended. */
    void revoke() {
        revoked = true;
        operations++;
        unposted().forEach(operation -> operation.stop(revokedError(operation.outcome())));
        leave();
    }

    /** The region's file has failed: from here on it can only be read. */
    void onStorageFailed(String reason) {
        storageFailure = reason;
        unposted().stream()
                .filter(operation -> !operation.onlyReads())
                .forEach(operation -> operation.stop(storageError(reason, operation.outcome())));
    }

    private List<RemoteOperation<?>> unposted() {
        List<RemoteOperation<?>> ours = new ArrayList<>();
        for (Operation waiting : session.link.backlogs().ordered().unposted()) {
            if (waiting instanceof RemoteOperation<?> operation && operation.grant() == this) {
                ours.add(operation);
            }
        }
        return ours;
    }

    /** Returns how a flush is done, which follows from what both ends can do and what the grant allows. */
    Counters.Method methodOf(Flush flush) {
        boolean durable = flush == Flush.DURABLE;
        if (durable && offer.durability() != GrantOffer.Durability.DIRECT) {
            return Counters.Method.SUPPLIED;
        }
        if (isNative(Abilities.FLUSH, durable ? Rights.PERSIST : Rights.FLUSH)) {
            return Counters.Method.NATIVE;
        }
        return isNative(Abilities.READ, Rights.READ) ? Counters.Method.READ : Counters.Method.SUPPLIED;
    }

    @Override
    public Optional<FlushMethod> flushMethod(Flush flush) {
        return requireNonNull(flush, "flush") == Flush.DURABLE && offer.durability() == GrantOffer.Durability.NONE
                ? Optional.empty()
                : Optional.of(FlushMethod.valueOf(methodOf(flush).name()));
    }

    @Override
    public long length() {
        return offer.length();
    }

    private Step<Void> transfer(Verb verb, long offset, Slice data, int immediate) {
        return new Step<>(this, verb, offset, data.length(), data, immediate, 0);
    }

    private Step<Void> transfer(Verb verb, long offset, ByteBuffer data, int immediate) {
        byte[] copy = new byte[data.remaining()];
        data.get(data.position(), copy);
        return new Step<>(this, verb, offset, copy.length, copy, immediate, 0);
    }

    private <T> Step<T> word(Verb verb, long offset, long operand, long compare) {
        return new Step<>(this, verb, offset, Long.BYTES, null, operand, compare);
    }

    @Override
    public Step<Void> write(long offset, Slice data) {
        return transfer(Verb.WRITE, offset, data, 0);
    }

    @Override
    public Step<Void> write(long offset, ByteBuffer data) {
        return transfer(Verb.WRITE, offset, data, 0);
    }

    @Override
    public Step<Void> writeWithImmediate(long offset, Slice data, int immediate) {
        return transfer(Verb.WRITE_WITH_IMMEDIATE, offset, data, immediate);
    }

    @Override
    public Step<Void> writeWithImmediate(long offset, ByteBuffer data, int immediate) {
        return transfer(Verb.WRITE_WITH_IMMEDIATE, offset, data, immediate);
    }

    @Override
    public Step<Void> read(long offset, Slice target) {
        return transfer(Verb.READ, offset, target, 0);
    }

    @Override
    public Step<ByteBuffer> read(long offset, int length) {
        return new Step<>(this, Verb.READ, offset, length, null, 0, 0);
    }

    @Override
    public Step<Void> atomicWrite(long offset, long value) {
        return word(Verb.ATOMIC_WRITE, offset, value, 0);
    }

    @Override
    public Step<Long> fetchAndAdd(long offset, long delta) {
        return word(Verb.FETCH_AND_ADD, offset, delta, 0);
    }

    @Override
    public Step<Long> compareAndSwap(long offset, long expected, long update) {
        return word(Verb.COMPARE_AND_SWAP, offset, update, expected);
    }

    @Override
    public Step<Void> flush(long offset, long length, Flush flush) {
        return new Step<>(this, Verb.FLUSH, offset, length, requireNonNull(flush, "flush"), 0, 0);
    }

    @Override
    public Batch batch() {
        return new StepBatch(this, null, null);
    }

    @Override
    public String toString() {
        return "RemoteRegion[" + offer.length() + " bytes at " + session.link.peer() + "]";
    }
}
