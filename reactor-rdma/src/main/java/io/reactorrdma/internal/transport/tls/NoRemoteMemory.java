package io.reactorrdma.internal.transport.tls;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteKeys;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.internal.transport.WorkRequest;
import java.util.List;
import java.util.Set;

/**
 * What an encrypted channel has of one-sided operations: none, so that the protocol emulates them inside its packets.
 */
record NoRemoteMemory(TransportCapabilities capabilities) implements RemoteMemory {
    static NoRemoteMemory over(TransportCapabilities inner) {
        Set<Feature> features = inner.has(Feature.BUFFERS_SENDS)
                ? Set.of(Feature.SEND_AFTER_WRITE, Feature.BUFFERS_SENDS)
                : Set.of(Feature.SEND_AFTER_WRITE);
        return new NoRemoteMemory(
                new TransportCapabilities(VerbSet.MESSAGES, features, inner.maxTransfer(), inner.maxWindow()));
    }

    @Override
    public boolean canBind(NativeMemory memory) {
        return false;
    }

    @Override
    public boolean claimAtomics(RegionSlice slice) {
        return false;
    }

    @Override
    public RemoteKeys keys(RegionSlice slice, List<RemoteKeys.Range> ranges, int rights) {
        throw new IllegalStateException("It can bind no memory");
    }

    @Override
    public boolean canReach(long key) {
        return false;
    }

    @Override
    public boolean stages(NativeMemory memory, boolean isFilled) {
        return true;
    }

    @Override
    public boolean register(NativeMemory memory) {
        return true;
    }

    @Override
    public boolean hasRoom() {
        return false;
    }

    @Override
    public WorkRequest post(Operation owner, RmaOp op, Verb verb, long position, long length, long address, long key) {
        throw new IllegalStateException("It has no " + verb);
    }

    @Override
    public boolean tryReserve(int bytes) {
        return false;
    }

    @Override
    public void unreserve(int bytes) {}
}
