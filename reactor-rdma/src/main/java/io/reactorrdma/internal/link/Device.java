package io.reactorrdma.internal.link;

import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.poller.Poller;
import java.util.ArrayList;
import java.util.List;

/** What one poller has on one device: buffers, and completion queues that its links share. Poller only. */
final class Device {
    private static final int FIRST_CQ_DEPTH = 4096;
    private static final int MAX_DOUBLINGS = 8;

    private final Poller poller;
    private final Domain domain;
    private final BufferPool buffers;
    private final List<Cq> queues = new ArrayList<>();

    /** A queue that overflows breaks every endpoint on it, so each reserves all the entries that it could cause. */
    static final class Cq {
        final long handle;
        int unreserved;

        private Cq(long handle, int depth) {
            this.handle = handle;
            unreserved = depth;
        }
    }

    Device(Poller poller, Domain domain) {
        this.poller = poller;
        this.domain = domain;
        buffers = new BufferPool(domain);
    }

    Domain domain() {
        return domain;
    }

    BufferPool buffers() {
        return buffers;
    }

    Cq reserve(int entries) {
        Cq queue = queues.stream()
                .filter(candidate -> candidate.unreserved >= entries)
                .findFirst()
                .orElseGet(() -> open(entries));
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
