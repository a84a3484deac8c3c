package io.reactorrdma.memory;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import reactor.core.publisher.Mono;

/**
 * Memory outside the heap, registered with each device as it is needed. It lives until it is closed, or its
 * {@code Rdma} is disposed.
 *
 * <pre>{@code
 * Region table = rdma.allocate(1 << 20);
 * table.putLong(0, 42);
 * Mono<Grant> grant = connection.expose("table", table, Access.READ);
 * }</pre>
 */
public interface Region extends Slice, AutoCloseable {
    /** Who performs the atomics on a region. Most devices are atomic only against themselves, so it is one or other. */
    enum Atomics {
        /** CPUs, which works for the owner and for any mix of transports. */
        CPU,
        /**
         * The RDMA device, without the owner's poller. {@link Access#ATOMIC} can then be granted only over verbs, and
         * only through the device of the first such grant.
         */
        DEVICE
    }

    /** What the owner of persistent memory knows about the writes of an RDMA device to it. */
    enum DirectWrites {
        /** They may rest in a processor's cache, so a durable flush asks the owner to write them back. */
        VOLATILE,
        /**
         * They last once they are visible, because the platform keeps them out of the caches or saves those. Declared
         * wrongly, this makes durable flushes succeed for bytes that a loss of power takes.
         */
        PERSIST
    }

    /**
     * Completes when no operation, cancelled or not, is using any part of this region. On a closed region, completes
     * when its grants are revoked too and its memory is freed; or fails, if its file could not be written back.
     */
    @Override
    @CheckReturnValue
    Mono<Void> idle();

    /**
     * Refuses all further use and revokes the region's grants. Returns without waiting for peers: operations already
     * subscribed keep the memory until they end, and {@link #idle()} tells when it is gone. A file is then written
     * back, on this thread if it may block and nothing else holds the memory. Closing twice is harmless.
     *
     * <p>A wrapped buffer is yours again when this returns. Operations that still needed it fail, and if a device can
     * still touch it after 200 ms, that connection is aborted.
     *
     * @throws InvalidStateException if a wrapped buffer may still be touched, and that cannot be waited for because
     *     this is a poller or one is blocked. The region is closed all the same, and {@link #idle()} tells when the
     *     buffer is free.
     */
    @Override
    void close();
}
