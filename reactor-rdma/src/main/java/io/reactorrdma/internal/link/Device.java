package io.reactorrdma.internal.link;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Poller;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * What one poller has on one device: buffers, and completion queues that its links share. Where the device has no
 * windows, a link has a fork of it: a domain and buffers of its own, so that its keys work from no other. Poller only.
 */
final class Device {
    private static final Logger LOG = Loggers.getLogger(Device.class);

    /** The memlock limit is the process's, and the forks' first buffers may take a quarter of it. */
    private static final AtomicLong FORKS = new AtomicLong();

    private static final int FIRST_CQ_DEPTH = 4096;
    private static final int MAX_DOUBLINGS = 8;

    private final Poller poller;
    private final Memories memories;
    private final Domain domain;
    private final BufferPool buffers;

    /** The device that this is a fork of, or itself. The rest is used in that one only. */
    private final Device root;

    private final List<Cq> queues = new ArrayList<>(0);
    private final Set<Device> forks = ConcurrentHashMap.newKeySet();
    private final Set<Link> links = new HashSet<>();
    private @Nullable Runnable afterClosing;

    /** A queue that overflows breaks every endpoint on it, so each reserves all the entries that it could cause. */
    static final class Cq {
        final long handle;
        int unreserved;

        private Cq(long handle, int depth) {
            this.handle = handle;
            unreserved = depth;
        }
    }

    Device(Poller poller, Memories memories, Domain domain) {
        this(poller, memories, domain, null);
    }

    private Device(Poller poller, Memories memories, Domain domain, @Nullable Device parent) {
        this.poller = poller;
        this.memories = memories;
        this.domain = domain;
        buffers = new BufferPool(domain, poller, memories.worker());
        root = parent == null ? this : parent;
    }

    /** Returns a fork, which must be closed; or this, after a warning, if there is no room for one. */
    Device fork() {
        Device fork = null;
        try {
            if ((FORKS.get() + 1) * BufferPool.FORK_SLAB > Natives.lockableBytes() / 4) {
                throw new LimitException("The memlock limit is " + Errno.memlockLimit() + ". " + Errno.MEMLOCK_REMEDY);
            }
            fork = new Device(poller, memories, memories.fork(domain), this);
            FORKS.incrementAndGet();
            forks.add(fork);
            fork.buffers.release(fork.buffers.acquire(BufferPool.SMALL));
            return fork;
        } catch (LimitException e) {
            if (fork != null) {
                fork.closeIfFork();
            }
            poller.warnings()
                    .log(
                            LOG::warn,
                            "A connection on " + domain.device()
                                    + " has no protection domain of its own, so its poller performs the peer's"
                                    + " reads and writes. " + e.getMessage());
            return this;
        }
    }

    void join(Link link) {
        root.links.add(link);
    }

    /** Once the link is done with its buffers. It may be called again. */
    void leave(Link link) {
        closeIfFork();
        root.links.remove(link);
        root.closeIfDue();
    }

    private void closeIfFork() {
        if (root.forks.remove(this)) {
            buffers.close();
            memories.worker().execute(() -> {
                memories.close(domain);
                FORKS.decrementAndGet();
            });
        }
    }

    /** The device is gone. Aborts the links, and runs {@code then} when only the domain is left. */
    void close(Runnable then) {
        afterClosing = then;
        links.forEach(link -> link.abort(Failures.ended(link.peer(), "was cut: its device was removed or reset")));
        closeIfDue();
    }

    private void closeIfDue() {
        Runnable then = afterClosing;
        if (then != null && links.isEmpty()) {
            afterClosing = null;
            queues.forEach(queue -> poller.closeCq(queue.handle));
            buffers.close();
            then.run();
        }
    }

    /** Returns its buffers and those of its forks. Any thread. */
    Stream<BufferPool> allBuffers() {
        return Stream.concat(Stream.of(this), forks.stream()).map(Device::buffers);
    }

    Domain domain() {
        return domain;
    }

    BufferPool buffers() {
        return buffers;
    }

    Cq reserve(int entries) {
        Cq queue = root.queues.stream()
                .filter(candidate -> candidate.unreserved >= entries)
                .findFirst()
                .orElseGet(() -> root.open(entries));
        queue.unreserved -= entries;
        return queue;
    }

    private Cq open(int entries) {
        // Devices add one entry, and then round up to a power of two.
        int wanted = Math.max(entries, (FIRST_CQ_DEPTH << Math.min(queues.size(), MAX_DOUBLINGS)) - 1);
        // One that has no limit cannot overflow, and one is quicker to poll than several.
        int depth =
                domain.maxCqDepth() == Integer.MAX_VALUE ? Integer.MAX_VALUE : Math.min(wanted, domain.maxCqDepth());
        Cq queue = new Cq(poller.openCq(domain.handle(), depth), depth);
        queues.add(queue);
        return queue;
    }
}
