package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.transport.ChannelContext;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Decides which connections of one poller on one device share their receives. The first have their own, which no other
 * connection can use up. Many more would lock too much memory, and most would have to do with small ones. Poller only.
 */
final class ReceiveSharing {
    private static final int MIN_RECEIVES = 16;

    private final Poller poller;
    private final Executor worker;
    private final DeviceContext device;
    private final int maxUnshared;
    private final Set<ChannelContext> unshared = new HashSet<>();
    /** All but the last are retired. */
    private final List<SharedReceiveQueue> queues = new ArrayList<>();

    ReceiveSharing(Poller poller, Executor worker, DeviceContext device, int maxUnshared) {
        this.poller = poller;
        this.worker = worker;
        this.maxUnshared = maxUnshared;
        this.device = device;
    }

    /** Returns the queue that a connection has joined, or null if it is to have receives of its own. */
    @Nullable
    SharedReceiveQueue join(ChannelContext channel, ResolvedAddress route, long eventChannel) {

        SharedReceiveQueue queue = null;
        if (unshared.size() >= maxUnshared) {
            queue = queues.stream()
                    .filter(open -> !open.isRetired())
                    .findFirst()
                    .orElseGet(() -> tryOpen(route, eventChannel));
        }
        if (queue == null) {
            unshared.add(channel);
        } else {
            queue.join(channel);
        }
        return queue;
    }

    private @Nullable SharedReceiveQueue tryOpen(ResolvedAddress route, long eventChannel) {
        BufferPool buffers = device.buffers();
        int size = (int) Math.min(SharedReceiveQueue.MAX_RECEIVES, buffers.largeBudget() / BufferPool.LARGE / 4);
        if (size < MIN_RECEIVES) {
            return null;
        }
        buffers.freeSpare();
        if (!buffers.tryReserve(size * BufferPool.LARGE)) {
            return null;
        }
        SharedReceiveQueue queue = null;
        try {
            queue = new SharedReceiveQueue(poller, worker, device, size);
            queue.open(route, eventChannel);
            queues.add(queue);
            return queue;
        } catch (RdmaException e) {
            if (queue != null) {
                queue.close();
            }
            buffers.unreserve(size * BufferPool.LARGE);
            return null;
        }
    }

    /** Once a connection's queue pair is closed. It may be called again. */
    void leave(ChannelContext channel) {
        unshared.remove(channel);
        for (SharedReceiveQueue queue : List.copyOf(queues)) {
            queue.leave(channel);
            if (!queue.hasMembers() && (queue.isRetired() || unshared.isEmpty())) {
                queues.remove(queue);
                queue.close();
                device.buffers().unreserve(queue.size() * BufferPool.LARGE);
            }
        }
    }
}
