package io.reactorrdma.internal.transport.tcp;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteKeys;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Writes and reads as records on a socket. The protocol emulates the other one-sided operations. */
record TcpRemoteMemory(TcpWindows windows, TcpSendQueue queue) implements RemoteMemory {
    @Override
    public TransportCapabilities capabilities() {
        return windows.capabilities();
    }

    @Override
    public boolean canBind(NativeMemory memory) {
        return windows.canBind(memory);
    }

    @Override
    public boolean claimAtomics(RegionSlice slice) {
        return windows.claimAtomics(slice);
    }

    @Override
    public RemoteKeys keys(RegionSlice slice, List<RemoteKeys.Range> ranges, int rights) {
        return windows.keys(slice, ranges, rights);
    }

    @Override
    public boolean canReach(long key) {
        return true;
    }

    /** The kernel would end the connection for a page that is missing, where a copy fails one operation. */
    @Override
    public boolean stages(NativeMemory memory, boolean isFilled) {
        return memory.isMappedFile();
    }

    @Override
    public boolean register(NativeMemory memory) {
        return true;
    }

    @Override
    public boolean hasRoom() {
        return queue.hasRoom();
    }

    @Override
    public @Nullable WorkRequest post(
            Operation owner, RmaOp op, Verb verb, long position, long wanted, long address, long key) {
        RegionSlice local = op.local();
        ByteBuffer[] direct = local == null || stages(local.memory(), verb == Verb.READ)
                ? null
                : new ByteBuffer[] {local.memory().view(local.start() + position, (int) wanted)};
        if (verb == Verb.READ) {
            return direct == null
                    ? queue.readStaged(owner, (int) Math.min(wanted, MessageChannel.MAX_PACKET), address, key)
                    : queue.read(owner, direct, address, key);
        }
        int length = (int) (direct == null ? Math.min(wanted, queue.roomToStage()) : wanted);
        if (length == 0) {
            return null;
        }
        OptionalInt immediate = verb == Verb.WRITE_WITH_IMMEDIATE && position + length == op.length()
                ? OptionalInt.of(op.immediate())
                : OptionalInt.empty();
        return direct == null
                ? queue.writeStaged(owner, op, position, length, immediate, address, key)
                : queue.write(owner, direct, immediate, address, key);
    }

    @Override
    public boolean tryReserve(int bytes) {
        return true;
    }

    @Override
    public void unreserve(int bytes) {}
}
