package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Immediates;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.WorkRequest;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One-sided operations as work requests on a queue pair. */
final class QueuePairRemoteMemory extends QueuePairWindowBinder implements RemoteMemory {
    private final Immediates immediates;

    QueuePairRemoteMemory(ChannelContext context, WorkQueues queues, Executor worker, Immediates immediates) {
        super(context, queues, worker);
        this.immediates = immediates;
    }

    @Override
    public boolean canReach(long key) {
        int result = Natives.endpointCheckKey(queues.endpoint(), key);
        if (result == Errno.EPROTO) {
            throw NativeErrors.ofCorruptTransport();
        }
        return result == 0;
    }

    @Override
    public boolean stages(NativeMemory memory, boolean isFilled) {
        return queues.stages(memory) || (isFilled && queues.domain().readsByWriting());
    }

    @Override
    public boolean register(NativeMemory memory) {
        return queues.registration(memory) != 0;
    }

    @Override
    public boolean hasRoom() {
        return queues.hasRoomForOperation();
    }

    @Override
    public @Nullable WorkRequest post(
            Operation owner, RmaOp op, Verb verb, long position, long length, long address, long key) {
        PostedWork work =
                switch (verb) {
                    case FLUSH -> flush(owner, op, length);
                    case FETCH_AND_ADD, COMPARE_AND_SWAP, ATOMIC_WRITE -> atomic(owner, op);
                    default -> transfer(owner, op, verb, position, (int) length);
                };
        if (work != null) {
            queues.record().remote(address, key);
        }
        return work;
    }

    private PostedWork flush(Operation owner, RmaOp op, long length) {
        PostedWork work = queues.post(owner, Verb.FLUSH, 0, null);
        queues.record().operands(length, 0);
        queues.record().flag(op.isDurableFlush() ? WorkRecords.PERSISTENT : 0);
        return work;
    }

    private PostedWork atomic(Operation owner, RmaOp op) {
        PostedWork work = queues.post(
                owner,
                op.verb(),
                Long.BYTES,
                op.returnsWord() ? queues.buffers().acquire(Long.BYTES) : null);
        queues.record().operands(op.operand(), op.compare());
        return work;
    }

    private @Nullable PostedWork transfer(Operation owner, RmaOp op, Verb verb, long position, int wanted) {
        RegionSlice local = op.local();
        RegionSlice direct = local == null || stages(local.memory(), verb == Verb.READ) ? null : local;
        RegisteredBuffer staging = direct == null ? queues.buffers().acquire(wanted) : null;
        int length = staging == null ? wanted : Math.min(wanted, staging.capacity());
        boolean notifies = verb == Verb.WRITE_WITH_IMMEDIATE && position + length == op.length();
        if (notifies && !immediates.reserve()) {
            if (staging != null) {
                queues.buffers().release(staging);
            }
            return null;
        }
        if (staging != null && verb != Verb.READ) {
            op.copyTo(position, staging.bytes, 0, length);
        }
        PostedWork work = queues.post(owner, verb, length, staging);
        if (direct != null) {
            queues.record().segment(direct.address() + position, length, queues.registration(direct.memory()));
        }
        if (notifies) {
            immediates.attach(op.immediate());
        }
        return work;
    }

    @Override
    public boolean tryReserve(int bytes) {
        return queues.buffers().tryReserve(bytes);
    }

    @Override
    public void unreserve(int bytes) {
        queues.buffers().unreserve(bytes);
    }
}
