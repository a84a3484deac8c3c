package io.reactorrdma.internal.transport.shm;

import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.IdleTimer;

/** Grows our ring while it is busy, as far as the budget allows, and gives its pages back when it is idle. */
final class RingSizer {
    /** Short packets gain nothing from more. */
    private static final int ENOUGH_FOR_SHORT = 1 << 20;

    private static final int GROWTH = 4;

    /** One packet is read while the next is written, and a third may be lost to the wrap. */
    private static final int PACKETS_PER_RING = 3;

    private final SharedRings rings;
    private final RingWriter writer;
    private final MemoryBudget.Account account;
    private final IdleTimer idleTimer;

    /** The capacity that the budget has paid for. */
    private int reserved = RingWriter.FIRST_CAPACITY;

    /** {@code publish} ends the open packet. */
    RingSizer(
            EventExecutor executor,
            SharedRings rings,
            RingWriter writer,
            MemoryBudget.Account account,
            Runnable publish) {
        this.rings = rings;
        this.writer = writer;
        this.account = account;
        idleTimer = new IdleTimer(executor, () -> {
            publish.run();
            shrink();
        });
    }

    /** Returns the longest packet of a ring with this capacity. */
    static int longestIn(int capacity) {
        return (capacity - RingLayout.RECORDS) / PACKETS_PER_RING;
    }

    /** More has been sent than a first ring takes. */
    void onBusy() {
        idleTimer.onBusy();
    }

    /** The ring is full, or too small for a packet of this length. */
    void grow(int length) {
        int capacity = writer.capacity();
        int wanted = Math.min(GROWTH * capacity, ENOUGH_FOR_SHORT);
        while (longestIn(wanted) < length && wanted < RingLayout.SIZE) {
            wanted *= 2;
        }
        while (wanted > reserved && !account.tryTake(MemoryBudget.Use.BUFFERS, wanted - reserved)) {
            wanted /= 2;
        }
        reserved = Math.max(reserved, wanted);
        writer.setCapacity(Math.max(capacity, wanted));
        idleTimer.onBusy();
    }

    private void shrink() {
        writer.setCapacity(RingWriter.FIRST_CAPACITY);
        if (reserved == RingWriter.FIRST_CAPACITY) {
            return;
        }
        if (writer.keepsToFirstPage()) {
            rings.trim();
            account.give(MemoryBudget.Use.BUFFERS, reserved - RingWriter.FIRST_CAPACITY);
            reserved = RingWriter.FIRST_CAPACITY;
        } else {
            idleTimer.onBusy();
        }
    }
}
