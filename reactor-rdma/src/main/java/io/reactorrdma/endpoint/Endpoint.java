package io.reactorrdma.endpoint;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.util.List;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * A reliable queue pair. It puts nothing on the wire that you did not post, so the peer can be a C program; and what
 * its transport lacks, it refuses with {@link UnsupportedException}.
 *
 * <pre>{@code
 * RdmaClient.create(rdma)
 *         .endpoint("verbs://10.0.0.1:7471")
 *         .flatMap(endpoint -> endpoint.connect(new byte[0]).then(endpoint.send(slice)));
 * }</pre>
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
    @CheckReturnValue
    Mono<Void> connect(byte[] privateData);

    /**
     * Accepts a server's endpoint, with at most 196 bytes of private data. Completes when operations can be posted.
     * Cancelling disposes the endpoint.
     */
    @CheckReturnValue
    Mono<Void> accept(byte[] privateData);

    /** Refuses a server's endpoint, with at most 148 bytes of private data, and ends it. */
    @CheckReturnValue
    Mono<Void> reject(byte[] privateData);

    /** Returns what the peer sent with its request or acceptance. Verbs pads it with zeros: carry a length inside. */
    byte[] privateData();

    /**
     * Posts a receive, which is allowed before connecting. It goes before any later connect, accept or send, unless a
     * subscriber of {@link #completions()} has no demand. Emits when a send has filled the slice, or a write with
     * immediate has landed. Fails with {@link LimitException} if the receive queue is full. A cancelled receive that
     * was posted still takes a message.
     */
    @CheckReturnValue
    default Mono<Completion> receive(Slice buffer) {
        return receive(List.of(buffer));
    }

    /** Like {@link #receive(Slice)}, and scatters the message over up to {@link #maxSegments()} slices. */
    @CheckReturnValue
    Mono<Completion> receive(List<? extends Slice> buffers);

    /**
     * Sends into the peer's next receive, waiting for one; on iWARP, the endpoint ends if there is none. Completion
     * proves only that the transport has taken it.
     */
    @CheckReturnValue
    default Mono<Void> send(Slice data) {
        return batch().send(data).execute().then();
    }

    /** Like {@link #send}, and the receive gets the immediate too. */
    @CheckReturnValue
    default Mono<Void> sendWithImmediate(Slice data, int immediate) {
        return batch().send(data).withImmediate(immediate).execute().then();
    }

    /**
     * Writes to the peer's memory. Completion proves that the bytes have reached the peer; on iWARP, only that the
     * device has taken them.
     */
    @CheckReturnValue
    default Mono<Void> write(long address, long key, Slice data) {
        return batch().write(address, key, data).execute().then();
    }

    /** Like {@link #write}, and then completes the peer's next receive with the immediate. */
    @CheckReturnValue
    default Mono<Void> writeWithImmediate(long address, long key, Slice data, int immediate) {
        return batch().write(address, key, data)
                .withImmediate(immediate)
                .execute()
                .then();
    }

    /** Fills {@code target} from the peer's memory. Completion proves that the bytes are there. */
    @CheckReturnValue
    default Mono<Void> read(long address, long key, Slice target) {
        return batch().read(address, key, target).execute().then();
    }

    /** Adds to an aligned 8-byte word of the peer's, and emits its old value. */
    @CheckReturnValue
    default Mono<Long> fetchAndAdd(long address, long key, long delta) {
        return batch().fetchAndAdd(address, key, delta).execute().map(old -> old.get(0));
    }

    /** Replaces an aligned 8-byte word of the peer's if it holds {@code expected}, and emits its old value. */
    @CheckReturnValue
    default Mono<Long> compareAndSwap(long address, long key, long expected, long update) {
        return batch().compareAndSwap(address, key, expected, update).execute().map(old -> old.get(0));
    }

    /** Writes an aligned 8-byte word so that nobody sees half of it. Completion proves that it reached the peer. */
    @CheckReturnValue
    default Mono<Void> atomicWrite(long address, long key, long value) {
        return batch().atomicWrite(address, key, value).execute().then();
    }

    /**
     * Posts the flush verb, whose completion proves {@code flush} of earlier writes to the range. The key must allow
     * it: ours allows {@link Flush#DURABLE} only on a {@code pmem} region whose direct writes persist.
     */
    @CheckReturnValue
    default Mono<Void> flush(long address, long key, long length, Flush flush) {
        return batch().flush(address, key, length, flush).execute().then();
    }

    /** Posts the flush verb for the whole region that the key and the address belong to. */
    @CheckReturnValue
    default Mono<Void> flush(long address, long key, Flush flush) {
        return batch().flush(address, key, flush).execute().then();
    }

    /**
     * Binds a window over a slice, on a connected endpoint; on verbs also before {@link #accept}, so that the private
     * data can hold its key. {@link Access#WRITE} includes flush where the transport has it. A cancelled subscription
     * invalidates its window, and so does closing the region.
     */
    @CheckReturnValue
    Mono<Window> expose(Slice memory, Access... rights);

    /**
     * Emits an entry for every send-queue operation and receive that was posted, failed or cancelled ones too, while
     * it has a subscriber; it takes one at a time. Posting then waits for its demand. Completes when the endpoint is
     * disposed, and fails if it ends in any other way.
     */
    @CheckReturnValue
    Flux<Completion> completions();

    /** Returns an empty batch of work requests. */
    @CheckReturnValue
    Batch batch();

    /** Returns the most slices that one work request can gather or scatter. */
    int maxSegments();

    /** Returns the most bytes that can go {@linkplain Batch#inline() inline}. */
    int maxInlineBytes();

    /**
     * Emits the asynchronous events of this endpoint's device, on verbs: those of its ports, and of any queue pair of
     * this process. The first may be from before the subscription. It outlives the endpoint, signals on a thread of its
     * own, and fails a subscriber that is 1,024 events behind.
     */
    @CheckReturnValue
    Flux<DeviceEvent> deviceEvents();

    Capabilities capabilities();

    Transport transport();

    /** Returns the peer's address; on shm, the listener's. */
    Address remoteAddress();

    /** Returns a scheduler that runs tasks on this endpoint's poller. They must not block. */
    Scheduler scheduler();

    /** Completes when the endpoint has ended, in whatever way, and the device is done with its memory. */
    @CheckReturnValue
    Mono<Void> onDispose();

    /** Disconnects. Operations that have not ended fail. */
    @Override
    void dispose();

    /** Work requests that are posted as one. Immutable: each method returns a new batch. */
    interface Batch {
        /** Adds a send of these slices as one message, which may be none. */
        @CheckReturnValue
        Batch send(Slice... data);

        @CheckReturnValue
        Batch write(long address, long key, Slice... data);

        @CheckReturnValue
        Batch read(long address, long key, Slice... targets);

        @CheckReturnValue
        Batch fetchAndAdd(long address, long key, long delta);

        @CheckReturnValue
        Batch compareAndSwap(long address, long key, long expected, long update);

        @CheckReturnValue
        Batch atomicWrite(long address, long key, long value);

        @CheckReturnValue
        Batch flush(long address, long key, long length, Flush flush);

        /** Adds a flush of the whole region that the key and the address belong to. */
        @CheckReturnValue
        Batch flush(long address, long key, Flush flush);

        /** Gives the last send or write an immediate. */
        @CheckReturnValue
        Batch withImmediate(int immediate);

        /** Has the last request wait until all before it on the endpoint have completed, reads and atomics too. */
        @CheckReturnValue
        Batch fenced();

        /** Has the bytes of the last send or write copied into its request, so that they need no registration. */
        @CheckReturnValue
        Batch inline();

        /**
         * Posts the requests, and emits the old values of the fetch-and-adds and compare-and-swaps when all have
         * completed. It is checked whole, is cancelled whole or not at all, and must fit the queue's depth.
         */
        @CheckReturnValue
        Mono<List<Long>> execute();
    }
}
