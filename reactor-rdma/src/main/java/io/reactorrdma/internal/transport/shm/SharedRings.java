package io.reactorrdma.internal.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.memory.AtomicAccess;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * The two rings of a connection as one buffer, and the doorbells. Once the native endpoint is closed, the buffer may be
 * another connection's. Poller only.
 */
final class SharedRings {

    final ByteBuffer bytes;

    /** Where the part that we write starts. */
    final int ours;

    final int theirs;

    private final long endpoint;

    /** Takes the rings from an endpoint that has connected. */
    SharedRings(long endpoint) {
        this.endpoint = endpoint;
        ours = Natives.shmSide(endpoint) * RingLayout.SIZE;
        theirs = RingLayout.SIZE - ours;
        bytes = Natives.bufferAt(Natives.shmTakeRings(endpoint), 2 * RingLayout.SIZE)
                .order(LITTLE_ENDIAN);
    }

    /** The fence pairs with the one in {@link #wakePeer}: the peer sees this, or we then see what it has stored. */
    void arm(int reasons) {
        AtomicAccess.putLongRelease(bytes, ours + RingLayout.WAKE, reasons);
        VarHandle.fullFence();
    }

    void disarm() {
        AtomicAccess.putLongRelease(bytes, ours + RingLayout.WAKE, 0);
    }

    /** Rings the doorbell, if the peer has asked for it for one of these reasons. */
    void wakePeer(int reasons) {
        VarHandle.fullFence();
        long wanted = AtomicAccess.getLongAcquire(bytes, theirs + RingLayout.WAKE);
        if ((wanted & reasons) != 0) {

            AtomicAccess.compareAndSwap(bytes, theirs + RingLayout.WAKE, wanted, 0);
            Natives.shmWakePeer(endpoint);
        }
    }

    /** Frees all pages of our ring but the first. */
    void trim() {
        Natives.shmTrim(endpoint);
    }
}
