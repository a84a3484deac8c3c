package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.RmaMethod;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.WorkRequest;
import io.reactorrdma.memory.Slice;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one-sided operations of a connection, in order: it admits them, has them posted, and counts them. Event loop
 * only.
 */
public final class RmaInitiator {
    final ChannelContext context;

    private final Counters counters;
    private final MemoryManager memoryManager;
    private final CloseState closeState;
    private final ControlQueue control;
    private final OperationQueue queue;
    private final OutboundMessageQueue outbound;
    private final RmaPoster poster;
    private final NotificationFlow notifications;

    /** The flushes that have failed, and whose subscribers have not heard yet. */
    private int untoldFlushFailures;

    private boolean sweeping;

    public RmaInitiator(
            Channel channel,
            MemoryManager memoryManager,
            CloseState closeState,
            ControlQueue control,
            OperationQueue queue,
            OutboundMessageQueue outbound,
            RmaPoster poster,
            NotificationFlow notifications) {
        context = channel.context();
        counters = channel.counters();
        this.memoryManager = memoryManager;
        this.closeState = closeState;
        this.control = control;
        this.queue = queue;
        this.outbound = outbound;
        this.poster = poster;
        this.notifications = notifications;
    }

    /** Throws for a mistake in an operation. Any thread. */
    void check(RemoteGrant grant, RmaOp op) {
        grant.check(op);
        Slice slice = op.slice();
        if (slice != null) {
            RegionSlice local = memoryManager.sliceOf(slice);
            if (op.verb() == Verb.READ) {
                local.checkWritable();
            }
        }
    }

    void checkOpen() {
        closeState.checkTakesOperations();
    }

    void admit(Operation operation) {
        queue.admit(operation);
    }

    /** A step has ended. After the last on a grant that the peer has revoked, this answers the revoke. */
    void leave(RemoteGrant grant) {
        if (grant.leave()) {
            control.addLong(Frames.REVOKED, grant.offer().id());
        }
    }

    /** Returns the sequence number of the operation that was admitted last. */
    long lastSequence() {
        return queue.mark();
    }

    /** Returns a copy of the operations that have something left to post. */
    List<Operation> unposted() {
        return queue.unposted();
    }

    /** An operation is about to begin, and may not pass the messages that can go. */
    void sendEarlierMessages() {
        outbound.sendWhatCanGo();
    }

    /** See {@link RmaPoster#register}. */
    boolean register(RemoteGrant grant, RmaOp op) {
        return poster.register(grant, op);
    }

    /** Returns whether a step may go on, as far as its notification goes. */
    boolean hasCreditFor(RmaOp op) {
        return op.verb() != Verb.WRITE_WITH_IMMEDIATE || notifications.hasCredit();
    }

    /** See {@link RmaPoster#postNext}. */
    long postNext(Operation owner, RemoteGrant grant, RmaOp op, int step, long position) {
        return poster.postNext(owner, grant, op, step, position);
    }

    /** The bytes of a step have been posted. Sees to its notification, and returns false for not now. */
    boolean finishStep(Operation owner, RemoteGrant grant, RmaOp op, int step) {
        if (op.verb() != Verb.WRITE_WITH_IMMEDIATE) {
            return true;
        }
        boolean sent = grant.methodOf(op) == RmaMethod.NATIVE || poster.requestNotification(owner, grant, op, step);
        if (sent) {
            notifications.takeCredit();
        }
        return sent;
    }

    void onCompleted(WorkRequest work, RmaOp op) {
        poster.onCompleted(work, op);
    }

    boolean hasFlushesInFlight() {
        return poster.hasFlushesInFlight();
    }

    /** Returns whether what reaches the loop now was subscribed behind a flush that has failed. */
    boolean isBehindFailedFlush() {
        return untoldFlushFailures > 0;
    }

    /** A flush has failed, until {@link #onFlushFailureTold}. {@code sweep} stops what waits behind it. */
    void onFlushFailed(Runnable sweep) {
        untoldFlushFailures++;
        // A batch that is stopped has a flush too, and one sweep finds all that is behind that.
        if (!sweeping) {
            sweeping = true;
            try {
                sweep.run();
            } finally {
                sweeping = false;
            }
        }
    }

    /** The subscriber of a failed flush is about to hear. */
    void onFlushFailureTold() {
        // After what was subscribed behind it, and before what its subscriber does next.
        context.execute(() -> untoldFlushFailures--);
    }

    void count(RemoteGrant grant, RmaOp op, @Nullable Throwable error) {
        if (error != null) {
            counters.countError(op.verb());
            return;
        }
        RmaMethod method = grant.methodOf(op);
        counters.count(op.verb(), method, op.verb() == Verb.FLUSH ? 0 : op.length());
        if (op.isDurableFlush()) {
            counters.countDurableFlush(method);
        }
    }
}
