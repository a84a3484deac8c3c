package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.NativeMemory;
import org.jspecify.annotations.Nullable;

/**
 * The second seam: one-sided operations on the peer's memory, and keys to ours. The protocol posts only what {@link
 * #capabilities} lists, and emulates the rest over the {@link MessageChannel}. Work completes in the order of posting.
 * Event loop only.
 *
 * <p>A method that says "not now" also promises that the transport schedules progress when that changes.
 */
public interface RemoteMemory extends WindowBinder {
    /** Returns whether we can use a key of the peer's. On shm, that takes a descriptor and a mapping. */
    boolean canReach(long key);

    /** Returns whether local memory is copied through a buffer, because the transport cannot be given it. */
    boolean stages(NativeMemory memory, boolean isFilled);

    /** Makes local memory that is not staged ready, and returns false for not now. */
    boolean register(NativeMemory memory);

    /** Returns whether one more work request may be posted; false is for not now. */
    boolean hasRoom();

    /**
     * Posts the part of an operation that starts at {@code position}, as work of {@code owner}. A staged transfer may
     * take fewer than {@code length} bytes; only the part that ends a write carries its immediate. What a staged read
     * or an atomic brings back goes to {@link Operation#onData}. Returns null for not now.
     *
     * @param verb the operation's own, or the one that stands in for it
     */
    @Nullable
    WorkRequest post(Operation owner, RmaOp op, Verb verb, long position, long length, long address, long key);

    /** Sets aside some of what may be registered, for memory that only makes a connection faster, if there is room. */
    boolean tryReserve(int bytes);

    void unreserve(int bytes);
}
