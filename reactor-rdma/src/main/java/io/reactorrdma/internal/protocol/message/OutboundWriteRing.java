package io.reactorrdma.internal.protocol.message;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import java.util.function.BooleanSupplier;

/**
 * Our use of the peer's write ring, which long messages are written into. Positions count on past its end, and a part
 * never wraps.
 */
public final class OutboundWriteRing {
    /** A shorter message fits in a packet. */
    static final int FROM = MessageChannel.MAX_PACKET - 64;

    /** Of a message that the peer must put together anyway, so that it copies one part while we write the next. */
    private static final int PART = 256 << 10;

    private final RemoteMemory remote;
    private BooleanSupplier isRevoked = () -> true;
    private long address;
    private long key;
    private long written;
    private long read;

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
    }

    /** The peer offers a grant as its ring. {@code isWithdrawn} tells when we cannot write to it natively. */
    public void onOffer(GrantOffer offer, BooleanSupplier isWithdrawn) {
        boolean usable = offer.length() == Frames.WRITE_RING_SIZE
                && offer.windows().length == 2
                && remote.capabilities().has(Feature.SEND_AFTER_WRITE)
                && remote.capabilities().maxTransfer() >= Frames.WRITE_RING_SIZE;
        isRevoked = usable ? isWithdrawn : () -> true;
        address = usable ? offer.addressAt(0) : 0;
        key = usable ? offer.keyAt(0) : 0;
    }

    public void onRead(long position) {
        require(position > read && position <= written, "it has read what we had not written");
        read = position;
    }

    /** The answer to a revoke is a packet, and so follows our last write by itself. */
    boolean isPossible() {
        return !isMissing() && remote.hasRoom();
    }

    boolean isMissing() {
        return isRevoked.getAsBoolean();
    }

    static int partOf(int messageLength, int wanted) {
        return messageLength <= Frames.WRITE_RING_SIZE / 2 ? wanted : Math.min(wanted, PART);
    }

    /** Returns where a part goes, or -1 while the peer has not read what is there. */
    long positionFor(int length) {
        int index = Frames.ringIndex(written);
        long position = index + length > Frames.WRITE_RING_SIZE ? written + Frames.WRITE_RING_SIZE - index : written;
        return position + length - read <= Frames.WRITE_RING_SIZE ? position : -1;
    }

    /** The slice must be one that the channel can gather, and registered. */
    void write(Operation send, long position, RegionSlice slice, int offset, int length) {
        remote.post(send, new SliceWrite(slice), Verb.WRITE, offset, length, address + Frames.ringIndex(position), key);
        written = position + length;
    }
}
