package io.reactorrdma.internal.loop;

import reactor.util.Loggers;

/** Keeps what one subscriber or task throws from hurting the others on its thread. */
public final class SafeRunner {
    private SafeRunner() {}

    /** Loads what {@link #report} needs, which a full heap would not allow. */
    static void prepare() {
        FullHeap.prepare();
        Loggers.getLogger(SafeRunner.class);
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
            Loggers.getLogger(SafeRunner.class).error("A subscriber or task threw; the poller carries on", thrown);
        } catch (Throwable ignored) {
            // Out of memory, most likely. The poller must outlive that too.
        }
    }
}
