package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.UserOperation;
import org.jspecify.annotations.Nullable;

/** One message on its way into packets: whole if it fits, else in fragments, between which control frames pass. */
public class SendOperation extends UserOperation<Void> {
    private final OutboundMessageQueue outbound;
    private final Message message;
    private @Nullable RegionSlice slice;
    private boolean admitted;

    /** The one-sided operations that it follows. */
    private long mark;

    private int sent;

    public SendOperation(OutboundMessageQueue outbound, Message message) {
        this.outbound = outbound;
        this.message = message;
    }

    /** Sends a message whose sender will not hear of its end, if there is room for it. Any thread. */
    public static boolean trySend(OutboundMessageQueue outbound, Message given) {
        outbound.checkLength(given);
        Message message = outbound.detach(given);
        if (!outbound.beginTry(message)) {
            outbound.endTry(message);
            return false;
        }
        SendOperation send = new SendOperation(outbound, message) {
            @Override
            protected void release() {
                super.release();
                outbound.endTry(message);
            }

            /** At once, and not when its work in flight has ended, or the next message would go in its place. */
            @Override
            protected void onStopped() {
                super.onStopped();
                context().abortOn(failureCause());
            }

            /** Nobody is there to hear, and a stream with a gap must not look whole. */
            @Override
            protected void onOutcome(@Nullable Throwable error) {
                super.onOutcome(error);
                if (error != null) {
                    context().abortOn(error);
                }
            }
        };
        try {
            send.prepare();
        } catch (RdmaException e) {
            outbound.endTry(message);
            throw e;
        }
        return send.submitAdmitted();
    }

    @Override
    protected final ChannelContext context() {
        return outbound.context;
    }

    @Override
    public final void prepare() {
        slice = outbound.hold(message);
    }

    /** Submits a prepared message whose sender has passed the connection's checks and limits in its own way. */
    public final boolean submitAdmitted() {
        admitted = true;
        return submit(Integer.MAX_VALUE);
    }

    @Override
    protected void release() {
        outbound.release(message);
        if (slice != null) {
            giveBack(slice);
        }
    }

    @Override
    protected final void start() {
        try {
            borrow(slice);
            mark = outbound.add(this, admitted);
        } catch (RdmaException e) {
            if (!admitted) {
                throw e;
            }
            stop(e); // now, before the next message can go in its place
        }
    }

    @Override
    protected boolean advance() {
        if (!outbound.mayWrite(mark)) {
            return false;
        }
        while (!isWhole()) {
            int written = outbound.writeNext(this, message, slice, sent);
            if (written == MessageWriter.BLOCKED) {
                return false;
            }
            sent += written;
        }
        return true;
    }

    /** Returns whether all of it has gone into packets. */
    protected final boolean isWhole() {
        return isStarted() && sent == message.length();
    }

    /** A message that is only partly sent can still be taken back. */
    @Override
    protected final void onCancel() {
        if (!isPosted()) {
            stop(CANCELLED);
        }
    }

    @Override
    protected void onStopped() {
        if (isStarted() && !isWhole()) {
            outbound.abandon();
        }
    }

    @Override
    protected void onOutcome(@Nullable Throwable error) {
        outbound.count(message, error);
    }
}
