package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.RemoteKeys;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.WindowBinder;
import java.util.List;
import java.util.concurrent.Executor;

/** Makes keys with memory windows; or, in a protection domain that is one queue pair's own, with registrations. */
public class QueuePairWindowBinder implements WindowBinder {
    final WorkQueues queues;
    private final ChannelContext context;
    private final Executor worker;

    public QueuePairWindowBinder(ChannelContext context, WorkQueues queues, Executor worker) {
        this.context = context;
        this.queues = queues;
        this.worker = worker;
    }

    @Override
    public final TransportCapabilities capabilities() {
        return queues.capabilities();
    }

    @Override
    public final boolean canBind(NativeMemory memory) {
        return queues.has(CapabilityFlags.WINDOW)
                && memory.isWritable()
                && !memory.isMappedFile()
                && (memory.isShareable() || !queues.has(CapabilityFlags.NEEDS_FD));
    }

    @Override
    public final boolean claimAtomics(RegionSlice slice) {
        return slice.claimAtomics(queues.domain());
    }

    @Override
    public final RemoteKeys keys(RegionSlice slice, List<RemoteKeys.Range> ranges, int rights) {
        return queues.domain().isFork()
                ? new RegistrationKeys(context, worker, queues.domain(), slice, ranges, rights)
                : new MemoryWindowKeys(queues, slice.memory(), ranges, rights);
    }
}
