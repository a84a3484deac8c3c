package io.reactorrdma.endpoint;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * A reliable queue pair. It puts nothing on the wire that you did not post, so the peer can be a C program; and what
 * its transport lacks, it refuses with {@link UnsupportedException}.
 *
 * <p>Each subscription to an operation posts it once, in the order of subscription; operations wait while the send
 * queue is full. As in verbs, a write may pass an earlier read, and one failed operation ends the endpoint.
 *
 * <p>An operation's slice belongs to the device until the {@code Mono} ends. An operation cancelled before it is posted
 * never happens; after that it runs its course, and {@link Slice#idle()} tells when it has. All signals come on the
 * poller, which must not be blocked.
 */
public interface Endpoint extends Disposable {
    /**
     * Connects a client's endpoint, with at most 56 bytes of private data. Completes when operations can be posted.
     * Cancelling disposes the endpoint.
     */
    Mono<Void> connect(byte[] privateData);

    /**
     * Accepts a server's endpoint, with at most 196 bytes of private data. Completes when operations can be posted.
     * Cancelling disposes the endpoint.
     */
    Mono<Void> accept(byte[] privateData);

    /** Refuses a server's endpoint, with at most 148 bytes of private data, and ends it. */
    Mono<Void> reject(byte[] privateData);

    /** Returns what the peer sent with its request or acceptance. Verbs pads it with zeros: carry a length inside. */
    byte[] privateData();

    /**
     * Posts a receive, which is allowed before connecting. Emits when a send has filled the slice, or a write with
     * immediate has landed. Fails with {@link LimitException} if the receive queue is full. A cancelled receive that
     * was posted still takes a message.
     */
    Mono<Completion> receive(Slice buffer);

    /** Sends into the peer's next receive, waiting for one. Completion proves only that the transport has taken it. */
    Mono<Void> send(Slice data);

    /** Writes to the peer's memory. Completion proves that the bytes have reached the peer. */
    Mono<Void> write(long address, long key, Slice data);

    /** Like {@link #write}, and then completes the peer's next receive with the immediate. */
    Mono<Void> writeWithImmediate(long address, long key, Slice data, int immediate);

    /** Fills {@code target} from the peer's memory. Completion proves that the bytes are there. */
    Mono<Void> read(long address, long key, Slice target);

    /** Adds to an aligned 8-byte word of the peer's, and emits its old value. */
    Mono<Long> fetchAndAdd(long address, long key, long delta);

    /** Replaces an aligned 8-byte word of the peer's if it holds {@code expected}, and emits its old value. */
    Mono<Long> compareAndSwap(long address, long key, long expected, long update);

    /** Writes an aligned 8-byte word so that nobody sees half of it. Completion proves that it reached the peer. */
    Mono<Void> atomicWrite(long address, long key, long value);

    /** Completion proves that earlier writes to the range are visible at the peer, whose key must allow flush. */
    default Mono<Void> flush(long address, long key, long length) {
        return flush(address, key, length, Flush.VISIBLE);
    }

    /**
     * Posts the flush verb: for {@link Flush#DURABLE} the persistent one, which the key must allow. A window of ours
     * does on a {@code pmem} region whose direct writes persist.
     */
    Mono<Void> flush(long address, long key, long length, Flush flush);

    /**
     * Binds a window over a slice, on a connected endpoint. {@link Access#WRITE} includes flush where the transport has
     * it. A cancelled subscription invalidates its window, and so does closing the region.
     */
    Mono<Window> expose(Slice memory, Access... rights);

    /**
     * Emits an entry for every send-queue operation and receive that was posted, failed or cancelled ones too, while
     * it has a subscriber; it takes one at a time. Posting then waits for its demand. Completes when the endpoint is
     * disposed, and fails if it ends in any other way.
     */
    Flux<Completion> completions();

    Capabilities capabilities();

    Transport transport();

    /** Returns the peer's address; on shm, the listener's. */
    Address remoteAddress();

    /** Returns a scheduler that runs tasks on this endpoint's poller. They must not block. */
    Scheduler scheduler();

    /** Completes when the endpoint has ended, in whatever way, and the device is done with its memory. */
    Mono<Void> onDispose();

    /** Disconnects. Operations that have not ended fail. */
    @Override
    void dispose();
}
