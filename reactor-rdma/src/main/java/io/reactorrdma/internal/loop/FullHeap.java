package io.reactorrdma.internal.loop;

import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * What a poller does about an {@link OutOfMemoryError}. Telling a subscriber of a failure takes heap, and a signal
 * that throws is lost, so the poller first waits a little for room. Every other thread is held up meanwhile too.
 */
public final class FullHeap {
    private static final int ROOM = 256 << 10;
    private static final long LONGEST_WAIT_NANOS = 2_000_000_000;
    private static final long PAUSE_NANOS = 20_000_000;

    /** Keeps the compiler from leaving out the allocation. */
    @SuppressWarnings("UnusedVariable")
    private static volatile byte @Nullable [] probe;

    private FullHeap() {}

    /** Loading and linking take heap too, so they are done ahead. */
    static void prepare() {
        LockSupport.parkNanos(0);
        awaitRoomAfter(new OutOfMemoryError());
    }

    /** Returns at once after anything else. It never throws. */
    public static void awaitRoomAfter(Throwable thrown) {
        if (thrown instanceof OutOfMemoryError) {
            long started = System.nanoTime();
            while (!hasRoom() && System.nanoTime() - started < LONGEST_WAIT_NANOS) {
                LockSupport.parkNanos(PAUSE_NANOS);
            }
        }
    }

    private static boolean hasRoom() {
        try {
            probe = new byte[ROOM];
            probe = null;
            return true;
        } catch (OutOfMemoryError e) {
            return false;
        }
    }
}
