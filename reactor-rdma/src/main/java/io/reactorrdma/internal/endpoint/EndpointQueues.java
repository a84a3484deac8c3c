package io.reactorrdma.internal.endpoint;

import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.WindowBinder;
import io.reactorrdma.internal.transport.WorkRequest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The send and receive queues of an endpoint, on any transport. Poller only, unless a method says otherwise. */
interface EndpointQueues {
    /** The posting of one operation's requests. */
    interface Posting {
        /** Makes their memory ready, and returns false for not now. */
        default boolean open() {
            return true;
        }

        /** Returns null for not now. {@code peer} is the handle of a datagram's. */
        @Nullable
        WorkRequest post(Operation owner, WorkRequestSpec request, long peer);

        /** Returns whether the operation must wait for {@link #close} before it ends. */
        default boolean mustClose() {
            return false;
        }

        /** Undoes {@link #open}, and returns whether that is done. */
        default boolean close() {
            return true;
        }
    }

    /** Any thread. */
    EndpointLimits limits();

    WindowBinder binder();

    /** Returns how many places of the send queue operations hold. */
    int operationsInFlight();

    boolean hasRoomForOperation();

    /** Takes requests whose slices are pinned. */
    Posting postingOf(List<WorkRequestSpec> requests, boolean areDatagrams);
}
