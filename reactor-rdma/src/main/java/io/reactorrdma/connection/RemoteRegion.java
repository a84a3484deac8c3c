package io.reactorrdma.connection;

import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import reactor.core.publisher.Mono;

/**
 * Memory that the peer has exposed to this connection.
 *
 * <pre>{@code
 * connection.remoteRegion("table")
 *         .flatMap(table -> table.write(64, data).then(table.fetchAndAdd(0, 1)));
 * }</pre>
 *
 * <p>Each subscription is one operation, and operations take effect in the order of subscription. A mistake in
 * bounds, rights or alignment, or a revoked grant, fails that one {@code Mono} with {@link AccessException}.
 *
 * <p>A {@link Slice} is not copied, and belongs to the operation until its {@code Mono} ends. A {@link
 * ByteBuffer} to write is copied by the call, and its position does not move. An operation cancelled before it
 * is posted never happens; after that it runs its course, and {@link Slice#idle()} tells when it has. All
 * signals come on the poller.
 */
public interface RemoteRegion {
    /** Returns the length in bytes. */
    long length();

    /**
     * Writes. Completion proves that the bytes have reached the peer, or on iWARP our device; only a flush proves that
     * the peer can see them.
     */
    @CheckReturnValue
    Mono<Void> write(long offset, Slice data);

    /** Writes a copy of what remains in {@code data}. Completion proves what that of a slice does. */
    @CheckReturnValue
    Mono<Void> write(long offset, ByteBuffer data);

    /**
     * Writes, and then the peer's {@link Connection#notifications()} emits the immediate. Waits, and holds up what was
     * subscribed after it, while the peer has 1,024 notifications that nobody has taken.
     */
    @CheckReturnValue
    Mono<Void> writeWithImmediate(long offset, Slice data, int immediate);

    /** Like {@link #writeWithImmediate(long, Slice, int)}, with a copy of what remains in {@code data}. */
    @CheckReturnValue
    Mono<Void> writeWithImmediate(long offset, ByteBuffer data, int immediate);

    /** Fills {@code target}. Completion proves that the bytes are there. */
    @CheckReturnValue
    Mono<Void> read(long offset, Slice target);

    /**
     * Fills what remains of a buffer, direct or not, whose position does not move. The poller copies into it, so it
     * needs no region, and nothing lands in it once the {@code Mono} has ended or a cancel has returned.
     */
    @CheckReturnValue
    Mono<Void> read(long offset, ByteBuffer target);

    /** Reads into a new little-endian heap buffer, which is yours. */
    @CheckReturnValue
    Mono<ByteBuffer> read(long offset, int length);

    /**
     * Writes an aligned 8-byte word so that nobody sees half of it, once every earlier flush has succeeded. If one that
     * it was queued behind fails, so does this. After a flush of this region has failed, or was refused or cancelled
     * unposted, this fails until a flush at least as strong has covered that range. Completion proves that the word has
     * reached the peer.
     */
    @CheckReturnValue
    Mono<Void> atomicWrite(long offset, long value);

    /** Adds to an aligned 8-byte word, and emits its old value. */
    @CheckReturnValue
    Mono<Long> fetchAndAdd(long offset, long delta);

    /** Replaces an aligned 8-byte word if it holds {@code expected}, and emits its old value. */
    @CheckReturnValue
    Mono<Long> compareAndSwap(long offset, long expected, long update);

    /**
     * Completion proves {@code flush} of this connection's earlier writes to the range. A durable flush of plain memory
     * is refused with {@link UnsupportedException} before anything is posted. One that the owner's disk fails ends with
     * {@link StorageException}, and so does all but reading from then on.
     */
    @CheckReturnValue
    Mono<Void> flush(long offset, long length, Flush flush);

    /** Completion proves {@code flush} of this connection's earlier writes to the whole region. */
    @CheckReturnValue
    default Mono<Void> flush(Flush flush) {
        return flush(0, length(), flush);
    }

    /** Returns how a flush of this region is done; empty if it is refused. */
    Optional<FlushMethod> flushMethod(Flush flush);

    /** Returns an empty batch of operations on this region. */
    @CheckReturnValue
    Batch batch();

    /** Operations that are posted together. Immutable: each method returns a longer batch. */
    interface Batch {
        @CheckReturnValue
        Batch write(long offset, Slice data);

        @CheckReturnValue
        Batch write(long offset, ByteBuffer data);

        @CheckReturnValue
        Batch writeWithImmediate(long offset, Slice data, int immediate);

        @CheckReturnValue
        Batch writeWithImmediate(long offset, ByteBuffer data, int immediate);

        @CheckReturnValue
        Batch read(long offset, Slice target);

        @CheckReturnValue
        Batch atomicWrite(long offset, long value);

        @CheckReturnValue
        Batch fetchAndAdd(long offset, long delta);

        @CheckReturnValue
        Batch compareAndSwap(long offset, long expected, long update);

        @CheckReturnValue
        Batch flush(long offset, long length, Flush flush);

        @CheckReturnValue
        Batch flush(Flush flush);

        /**
         * Runs the operations in order, and emits the old values of the fetch-and-adds and compare-and-swaps. The batch
         * is checked whole before any of it is posted, is cancelled whole or not at all, and stops at its first
         * failure. It is not a transaction: other connections see it happen step by step.
         */
        @CheckReturnValue
        Mono<List<Long>> execute();
    }
}
