package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.RmaFrames;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.FileWindow;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.RmaMethod;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Posts the next part of a one-sided operation, natively or as a request to its owner, once order and room
 * allow.
 */
public final class RmaPoster {
    /** What {@link #postNext} returns for not now. */
    static final long BLOCKED = -1;

    /** Short enough that control frames get in between, long enough to keep a wire full. */
    private static final int MAX_PART = 512 << 10;

    /** So that control frames are never far behind, however long the transfers are. */
    private static final long MAX_BYTES_IN_FLIGHT = 2 << 20;

    private final RemoteMemory remote;
    private final EmulatedRmaRequester requester;
    private final OrderingFence fence;
    private final FileWindow file;
    private long bytesInFlight;
    private int flushesInFlight;
    private long nativeCompletions;
    private boolean held;

    /** A write from a read-only file, as one of bytes that have no slice. */
    private record FromFile(RmaOp write, FileWindow file) implements RmaOp {
        @Override
        public Verb verb() {
            return write.verb();
        }

        @Override
        public long offset() {
            return write.offset();
        }

        @Override
        public long length() {
            return write.length();
        }

        @Override
        public int immediate() {
            return write.immediate();
        }

        @Override
        public void copyTo(long position, ByteBuffer target, int index, int count) {
            file.copyTo(position, target, index, count);
        }
    }

    public RmaPoster(ChannelContext context, RemoteMemory remote, EmulatedRmaRequester requester) {
        file = new FileWindow(context);
        this.remote = remote;
        this.requester = requester;
        fence = new OrderingFence(remote.capabilities());
    }

    /** Holds back new native work, or lets it go again. */
    public void hold(boolean value) {
        held = value;
    }

    /** Counts the native work requests that have succeeded. */
    public long nativeCompletions() {
        return nativeCompletions;
    }

    boolean hasFlushesInFlight() {
        return flushesInFlight > 0;
    }

    /** Registers an operation's slice if the transport itself will use it, and returns false for not now. */
    boolean register(RemoteGrant grant, RmaOp op) {
        RegionSlice local = op.local();
        return local == null
                || op.length() == 0
                || !movesNatively(grant, op)
                || isStaged(op)
                || remote.register(local.memory());
    }

    /** The bytes of a write can go natively, whichever way its immediate goes. */
    private static boolean movesNatively(RemoteGrant grant, RmaOp op) {
        return grant.isNative(op.verb() == Verb.READ ? Verb.READ : Verb.WRITE);
    }

    private boolean isStaged(RmaOp op) {
        RegionSlice local = op.local();
        return local == null || remote.stages(local.memory(), op.verb() == Verb.READ);
    }

    /** Posts one work request for the part that starts at {@code position}, and returns how many bytes that covers. */
    long postNext(Operation owner, RemoteGrant grant, RmaOp op, int step, long position) {
        Verb verb = op.verb();
        RegionSlice local = op.local();
        if (local != null && local.isOfReadOnlyFile()) {
            return file.covers(owner, local, position)
                    ? postNext(owner, grant, new FromFile(op, file), step, position)
                    : BLOCKED;
        }
        if (local != null) {
            // Its bytes are copied now, and an earlier read may be about to fill that very slice.
            if (verb != Verb.READ && fence.hasReads() && isStaged(op)) {
                return BLOCKED;
            }
            local.checkCopy(position, MessageChannel.MAX_PACKET, verb == Verb.READ);
        }
        if (verb == Verb.FLUSH) {
            return flush(owner, grant, op, step, position);
        }
        boolean isAtomic = op.returnsWord() || verb == Verb.ATOMIC_WRITE;
        WorkRequest work;
        if (isAtomic ? !grant.isNative(verb) : !movesNatively(grant, op)) {
            work = request(owner, grant, kindOf(verb), op, position, (int)
                    Math.min(op.length() - position, RmaFrames.MAX_BYTES));
        } else if (isAtomic) {
            work = fence.admits(OrderingClass.WRITE) ? post(owner, grant, op, verb, 0, Long.BYTES) : null;
        } else {
            work = transfer(owner, grant, op, position);
        }
        if (work == null) {
            return BLOCKED;
        }
        work.label(step, position);
        return work.length();
    }

    /** Sends the immediate of a write whose bytes have been posted, and returns false for not now. */
    boolean requestNotification(Operation owner, RemoteGrant grant, RmaOp op, int step) {
        WorkRequest work = request(owner, grant, RmaFrames.NOTIFY, op, op.length(), 0);
        if (work != null) {
            work.label(step, op.length());
        }
        return work != null;
    }

    private static int kindOf(Verb verb) {
        return switch (verb) {
            case READ -> RmaFrames.READ;
            case FETCH_AND_ADD -> RmaFrames.FETCH_AND_ADD;
            case COMPARE_AND_SWAP -> RmaFrames.COMPARE_AND_SWAP;
            case ATOMIC_WRITE -> RmaFrames.ATOMIC_WRITE;
            default -> RmaFrames.WRITE;
        };
    }

    private @Nullable WorkRequest transfer(Operation owner, RemoteGrant grant, RmaOp op, long position) {
        int length =
                (int) Math.min(restOfWindow(grant, op, position), op instanceof FromFile ? FileWindow.REACH : MAX_PART);
        if (op.verb() == Verb.READ) {
            return fence.admits(OrderingClass.READ) ? post(owner, grant, op, Verb.READ, position, length) : null;
        }
        long address = grant.offer().addressAt(op.offset() + position);
        Verb verb = grant.isNative(op.verb()) ? op.verb() : Verb.WRITE;
        WorkRequest work = fence.admitsWrite(address, length) ? post(owner, grant, op, verb, position, length) : null;
        if (work != null) {
            fence.onWrite(address, work.length());
        }
        return work;
    }

    private long flush(Operation owner, RemoteGrant grant, RmaOp op, int step, long position) {
        RmaMethod method = grant.methodOf(op);
        long covered = op.length();
        WorkRequest work;
        if (method == RmaMethod.EMULATED) {
            work = request(owner, grant, op.isDurableFlush() ? RmaFrames.PERSIST : RmaFrames.FLUSH_VISIBLE, op, 0, 0);
        } else if (!fence.admits(OrderingClass.READ)) {
            work = null;
        } else if (method == RmaMethod.NATIVE) {
            covered = Math.min(
                    restOfWindow(grant, op, position), remote.capabilities().maxTransfer());
            work = post(owner, grant, op, Verb.FLUSH, position, covered);
        } else {
            // A read is not answered until every write before it on the connection has landed.
            work = post(owner, grant, op, Verb.READ, op.length() - 1, 1);
        }
        if (work == null) {
            return BLOCKED;
        }
        work.label(step, position);
        flushesInFlight++;
        return covered;
    }

    private static long restOfWindow(RemoteGrant grant, RmaOp op, long position) {
        return Math.min(op.length() - position, grant.offer().roomAt(op.offset() + position));
    }

    private @Nullable WorkRequest post(
            Operation owner, RemoteGrant grant, RmaOp op, Verb verb, long position, long length) {
        if (held || bytesInFlight >= MAX_BYTES_IN_FLIGHT || !remote.hasRoom()) {
            return null;
        }
        long offset = op.offset() + position;
        return begin(remote.post(
                owner,
                op,
                verb,
                position,
                length,
                grant.offer().addressAt(offset),
                grant.offer().keyAt(offset)));
    }

    private @Nullable WorkRequest request(
            Operation owner, RemoteGrant grant, int kind, RmaOp op, long position, int length) {
        return requester.hasRoom(kind) && fence.admits(classOf(kind))
                ? begin(requester.request(owner, grant.offer().id(), kind, op, position, length))
                : null;
    }

    private @Nullable WorkRequest begin(@Nullable WorkRequest work) {
        if (work != null) {
            fence.begin(classOf(work));
            bytesInFlight += work.length();
        }
        return work;
    }

    /** {@code op} is what the work request was posted for. */
    void onCompleted(WorkRequest work, RmaOp op) {
        fence.end(classOf(work));
        bytesInFlight -= work.length();
        flushesInFlight -= op.verb() == Verb.FLUSH ? 1 : 0;
        nativeCompletions += work instanceof EmulatedRmaRequester.Request ? 0 : 1;
    }

    private static OrderingClass classOf(WorkRequest work) {
        if (work instanceof EmulatedRmaRequester.Request request) {
            return classOf(request.kind);
        }
        return work.verb() == Verb.READ || work.verb() == Verb.FLUSH ? OrderingClass.READ : OrderingClass.WRITE;
    }

    private static OrderingClass classOf(int kind) {
        return switch (kind) {
            case RmaFrames.READ -> OrderingClass.EMULATED_READ;
            case RmaFrames.PERSIST -> OrderingClass.PERSIST;
            default -> OrderingClass.EMULATED;
        };
    }
}
