package io.reactorrdma.internal.transport;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.util.List;

/**
 * The first seam: a reliable, ordered stream of packets, which are written and read in place. One packet is open at a
 * time, and the protocol packs frames into it. Event loop only, unless a method says otherwise.
 *
 * <p>A method that says "not now" also promises that the channel schedules progress when that changes.
 */
public interface MessageChannel {
    /** No packet is longer, unless {@link #longestPacket} says so and that much was wanted. */
    int MAX_PACKET = 1 << 16;

    /** What the channel calls. An exception from any but {@link #onClosed} aborts it. */
    interface Listener {
        /**
         * Takes a packet's frames, which are little-endian and valid during the call, and what {@link #renewal} gave.
         */
        void onPacket(ByteBuffer bytes, int from, int to, int renewal);

        /** The peer's process has sent something, which may be no whole packet. */
        void onHeard();

        /** A native write with immediate has arrived. */
        void onImmediate(int value);

        /** Returns the number that rides in the packet that is being published: what the receive window renews. */
        int renewal();

        /** Something has happened on the connected channel. Does all that can be done now. */
        void progress();

        /**
         * The transport has let go of all memory, and every operation has ended. It is repeated if the heap runs out.
         */
        void onClosed(RdmaException cause);
    }

    /** Returns what the peer's channel must be started with. Only the transport knows what it means. */
    long parameters();

    /** Buffers that only make it faster are charged to {@code account}. */
    void start(long peerParameters, MemoryBudget.Account account, Listener listener);

    /** The handshake is over, and the peer has been let in. */
    void onEstablished();

    /**
     * Finds room for {@code wanted} bytes, in a new packet if that helps, and returns how much there is. That is less
     * if no packet holds so much, and 0 for not now. A new packet has room for at least 500 bytes.
     */
    int room(int wanted);

    /** Claims bytes that {@link #room} has found, and returns their index in {@link #bytes}. */
    int claim(int length);

    /** Returns the open packet, which is little-endian. Use only its absolute methods. */
    ByteBuffer bytes();

    /** Sends the open packet, if there is one, with the other work of this iteration. */
    void publish();

    /** Like {@link #publish}, but does not wait for the iteration to end. */
    void publishNow();

    /**
     * Returns whether a disconnect could still drop a packet that was published. If so, progress follows its arrival.
     */
    boolean hasPacketsInFlight();

    /** Any thread. */
    default int longestPacket() {
        return MAX_PACKET;
    }

    /** Returns the length up to which a slice is copied at once, as the API promises, and not gathered. Any thread. */
    default int longestCopied() {
        return (2 << 10) - 1;
    }

    /** Returns whether a packet can end in this memory, without a copy. */
    default boolean canGather(NativeMemory memory) {
        return false;
    }

    /** Gets ready to send this much of such memory, and returns false for not now. */
    default boolean prepareToGather(NativeMemory memory, int length) {
        return true;
    }

    /** Returns how many bytes could follow the open packet's own, from other memory. */
    default int roomToGather() {
        return 0;
    }

    /**
     * Sends the open packet with part of a slice at its end, as work of {@code owner}.
     *
     * @param more whether a longer packet would have taken more
     */
    default void publishWith(Operation owner, RegionSlice slice, long offset, int length, boolean more) {
        throw new UnsupportedOperationException("This channel cannot gather");
    }

    /** Returns the certificates that the peer has proved, its own first. Any thread, once it is established. */
    default List<X509Certificate> peerCertificates() {
        return List.of();
    }
}
