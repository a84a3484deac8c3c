package io.reactorrdma.internal.poller;

import reactor.util.Logger;
import reactor.util.Loggers;

/** Keeps what one subscriber or task throws from hurting the others on its thread. */
public final class Guard {
    private static final Logger LOG = Loggers.getLogger(Guard.class);

    private Guard() {}

    /** Loads what {@link #report} needs, which a full heap would not allow. */
    static void prepare() {
        FullHeap.prepare();
    }

    public static void run(Runnable action) {
        try {
            action.run();
        } catch (Throwable e) {
            report(e);
        }
    }

    /** Never throws. */
    public static void report(Throwable thrown) {
        FullHeap.awaitRoomAfter(thrown);
        try {
            LOG.error("A subscriber or task threw; the poller carries on", thrown);
        } catch (Throwable ignored) {
            // Out of memory, most likely. The poller must outlive that too.
        }
    }
}
