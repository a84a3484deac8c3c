package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.memory.ProtectionDomain;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one poller has on one device: buffers, and completion queues that its queue pairs share. Where the device has no
 * windows, a queue pair has a fork of it: a domain and buffers of its own, so that its keys work from no other. Poller
 * only.
 */
public final class DeviceContext {
    /** The memlock limit is the process's, and the forks' first buffers may take a quarter of it. */
    private static final AtomicLong FORKS = new AtomicLong();

    private static final int FIRST_CQ_DEPTH = 4096;
    private static final int MAX_DOUBLINGS = 8;

    private final Poller poller;
    private final MemoryManager memoryManager;
    private final ProtectionDomain domain;
    private final BufferPool buffers;

    /** The device that this is a fork of, or itself. The rest is used in that one only. */
    private final DeviceContext root;

    private final List<CompletionQueue> queues = new ArrayList<>(0);
    private final Set<DeviceContext> forks = ConcurrentHashMap.newKeySet();
    private final Set<ChannelContext> channels = new HashSet<>();

    private @Nullable Runnable afterClosing;

    /** A queue that overflows breaks every endpoint on it, so each reserves all the entries that it could cause. */
    static final class CompletionQueue {
        final long handle;
        int unreserved;

        private CompletionQueue(long handle, int depth) {
            this.handle = handle;
            unreserved = depth;
        }
    }

    DeviceContext(Poller poller, MemoryManager memoryManager, ProtectionDomain domain) {
        this(poller, memoryManager, domain, null);
    }

    private DeviceContext(
            Poller poller, MemoryManager memoryManager, ProtectionDomain domain, @Nullable DeviceContext parent) {
        this.poller = poller;
        this.memoryManager = memoryManager;
        this.domain = domain;
        buffers = new BufferPool(domain, poller, memoryManager.worker());
        root = parent == null ? this : parent;
    }

    /** Returns a fork, which must be closed; or this, after a warning, if there is no room for one. */
    DeviceContext fork() {
        DeviceContext fork = null;
        try {
            if ((FORKS.get() + 1) * BufferPool.FORK_SLAB > Natives.lockableBytes() / 4) {
                throw new LimitException("The memlock limit is " + Errno.memlockLimit() + ". " + Errno.MEMLOCK_REMEDY);
            }
            fork = new DeviceContext(poller, memoryManager, memoryManager.fork(domain), this);
            FORKS.incrementAndGet();
            forks.add(fork);
            fork.buffers.release(fork.buffers.acquire(BufferPool.SMALL));
            return fork;
        } catch (LimitException e) {
            if (fork != null) {
                fork.closeIfFork();
            }
            poller.warn("A connection on " + domain.device()
                    + " has no protection domain of its own, so its poller performs the peer's"
                    + " reads and writes. " + e.getMessage());
            return this;
        }
    }

    void join(ChannelContext channel) {
        root.channels.add(channel);
    }

    /** Once the queue pair is done with its buffers. It may be called again. */
    void leave(ChannelContext channel) {

        closeIfFork();
        root.channels.remove(channel);
        root.closeIfDue();
    }

    private void closeIfFork() {
        if (root.forks.remove(this)) {
            buffers.close();
            memoryManager.worker().execute(() -> {
                memoryManager.close(domain);
                FORKS.decrementAndGet();
            });
        }
    }

    /** The device is gone. Aborts the queue pairs, and runs {@code then} when only the domain is left. */
    void close(Runnable then) {
        afterClosing = then;
        channels.forEach(channel ->
                channel.abort(ChannelErrors.ended(channel.peer(), "was cut: its device was removed or reset")));
        closeIfDue();
    }

    private void closeIfDue() {
        Runnable then = afterClosing;
        if (then != null && channels.isEmpty()) {
            afterClosing = null;
            queues.forEach(queue -> poller.natives().closeCq(queue.handle));
            buffers.close();
            then.run();
        }
    }

    /** Returns its buffers and those of its forks. Any thread. */
    Stream<BufferPool> allBuffers() {
        return Stream.concat(Stream.of(this), forks.stream()).map(DeviceContext::buffers);
    }

    ProtectionDomain domain() {
        return domain;
    }

    BufferPool buffers() {
        return buffers;
    }

    CompletionQueue reserve(int entries) {
        CompletionQueue queue = root.queues.stream()
                .filter(candidate -> candidate.unreserved >= entries)
                .findFirst()
                .orElseGet(() -> root.open(entries));
        queue.unreserved -= entries;
        return queue;
    }

    private CompletionQueue open(int entries) {
        // Devices add one entry, and then round up to a power of two.
        int wanted = Math.max(entries, (FIRST_CQ_DEPTH << Math.min(queues.size(), MAX_DOUBLINGS)) - 1);
        // One that has no limit cannot overflow, and one is quicker to poll than several.
        int depth =
                domain.maxCqDepth() == Integer.MAX_VALUE ? Integer.MAX_VALUE : Math.min(wanted, domain.maxCqDepth());
        CompletionQueue queue = new CompletionQueue(poller.natives().openCq(domain.handle(), depth), depth);
        queues.add(queue);
        return queue;
    }
}
