package io.reactorrdma.internal.protocol.message;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import java.util.function.BooleanSupplier;

/**
 * Our use of the peer's write ring, which long messages are written into. Positions count on past its end. A part never
 * wraps, and neither does a message that the ring can hold, so that the peer can read it in place.
 */
public final class OutboundWriteRing {
    private final RemoteMemory remote;
    private final boolean hasOrderedWrites;

    private BooleanSupplier isRevoked = () -> true;
    private int size;
    private long address;
    private long key;
    private long written;
    private long read;

    /** The last stretch that was skipped so as not to wrap. */
    private long skippedFrom;

    private long skippedTo;

    /** The longest message for which a larger ring has been asked. */
    private int longestAsked;

    private record SliceWrite(RegionSlice slice) implements RmaOp {
        @Override
        public Verb verb() {
            return Verb.WRITE;
        }

        @Override
        public long offset() {
            return 0;
        }

        @Override
        public long length() {
            return slice.length();
        }
    }

    public OutboundWriteRing(RemoteMemory remote) {
        this.remote = remote;
        TransportCapabilities ours = remote.capabilities();
        hasOrderedWrites = ours.verbs().isNative(Verb.WRITE)
                && ours.has(Feature.SEND_AFTER_WRITE)
                && ours.maxTransfer() >= Frames.WRITE_RING_UNIT;
    }

    /** The peer offers a grant as its ring. {@code isWithdrawn} tells when we cannot write to it natively. */
    public void onOffer(GrantOffer offer, BooleanSupplier isWithdrawn) {
        boolean usable = hasOrderedWrites
                && offer.length() >= Frames.WRITE_RING_UNIT
                && offer.length() <= Integer.MAX_VALUE
                && offer.windows().length == 2;
        isRevoked = usable ? isWithdrawn : () -> true;
        size = usable ? (int) offer.length() : 0;
        address = usable ? offer.addressAt(0) : 0;
        key = usable ? offer.keyAt(0) : 0;
        longestAsked = 0;
    }

    public void onRead(long position) {
        require(position > read && position <= written, "it has read what we had not written");
        read = position;
    }

    /** Returns whether a write can take its bytes straight from this memory. */
    boolean canWrite(NativeMemory memory) {
        return hasOrderedWrites && !remote.stages(memory, false);
    }

    /** The answer to a revoke is a packet, and so follows our last write by itself. */
    boolean isMissing() {
        return isRevoked.getAsBoolean();
    }

    /** Returns whether to ask for a ring for a message of this length: there is none, or two do not fit. */
    boolean shouldAskFor(int length) {
        boolean asks = isMissing() || (length > size / 2 && length > longestAsked);
        longestAsked = Math.max(longestAsked, length);
        return asks;
    }

    /** Returns where a part goes, or -1 for not now. It begins {@code rest} bytes that belong together. */
    long positionFor(NativeMemory memory, int length, int rest) {
        int index = Frames.ringIndex(written, size);
        int together = rest <= size ? rest : length;
        long position = together > size - index ? written + size - index : written;
        long free = read == written ? position : read == skippedFrom ? skippedTo : read;
        return position + length - free <= size && remote.register(memory) && remote.hasRoom() ? position : -1;
    }

    void write(Operation send, long position, RegionSlice slice, int offset, int length) {
        long target = address + Frames.ringIndex(position, size);
        remote.post(send, new SliceWrite(slice), Verb.WRITE, offset, length, target, key);
        if (position != written) {
            skippedFrom = written;
            skippedTo = position;
        }
        written = position + length;
    }
}
