package io.reactorrdma.internal.protocol.codec;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import java.nio.ByteBuffer;

/** Heap buffers whose size comes from a caller or a peer, and so may be too much for the heap. */
public final class HeapBuffers {
    public static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    private HeapBuffers() {}

    /** Returns a little-endian buffer, or throws with {@code remedy}, which starts a sentence. */
    public static ByteBuffer allocate(int capacity, String remedy, RdmaException.Outcome outcome) {
        try {
            return ByteBuffer.allocate(capacity).order(LITTLE_ENDIAN);
        } catch (OutOfMemoryError e) {
            throw new LimitException(
                    "The heap has no room for " + capacity + " bytes. " + remedy + ", or raise -Xmx.", outcome);
        }
    }
}
