package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.endpoint.Transport;

/**
 * The places in a queue pair. The send queue has a share for packets, so that those never wait behind operations.
 *
 * @param lean whether the share for operations may be cut to keep an idle connection small
 */
public record QueueDepths(int operations, int packets, int receives, boolean lean) {
    /** A verbs send queue is resident whole, and rounded up to a power of two after two places are added. */
    private static final int LEAN_SEND_DEPTH = 62;

    /** For a queue pair that carries no packets. */
    public static QueueDepths bare(int sends, int receives) {
        return new QueueDepths(sends, 0, receives, false);
    }

    /** What does not fit waits in its operation queue. */
    QueueDepths fittedTo(Transport transport) {
        return lean && transport == Transport.VERBS
                ? new QueueDepths(LEAN_SEND_DEPTH - packets, packets, receives, true)
                : this;
    }

    int sends() {
        return operations + packets;
    }

    /** Returns the completions that it can cause, with one spare in each of the device's two queues. */
    int completions() {
        return sends() + receives + 2;
    }
}
