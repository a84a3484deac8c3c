package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.transport.Operation;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Takes the place of a stream's next message in the queue, and ends when one of its length could begin, or soon. */
final class AwaitRoomOperation extends Operation {
    /** A publisher may need a request to find that it has no more, so that is not held back for long. */
    private static final Duration PATIENCE = Duration.ofMillis(20);

    private final OutboundMessageQueue outbound;
    private final EncodedStream stream;
    private int length;
    private @Nullable ScheduledTask patience;

    AwaitRoomOperation(OutboundMessageQueue outbound, EncodedStream stream) {
        this.outbound = outbound;
        this.stream = stream;
    }

    /** On the loop, when it is new or has ended well. */
    void submit(int awaited) {
        reuse();
        length = awaited;
        if (!outbound.context.loop().submit(this, Integer.MAX_VALUE)) {
            stop(CANCELLED);
        }
    }

    @Override
    protected void run() {
        try {
            outbound.add(this, true);
        } catch (RdmaException e) {
            stop(e);
        }
    }

    @Override
    protected boolean advance() {
        if (stream.isOver()) {
            stop(CANCELLED);
            return true;
        }
        boolean waits = isLast() && !stream.hasSourceEnded() && !outbound.writer.couldBegin(length);
        if (waits && patience == null) {
            patience = outbound.context.schedule(PATIENCE, () -> stop(null));
        }
        return !waits;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // a sentinel
    protected void onEnd(@Nullable Throwable error) {
        if (patience != null) {
            patience.cancel();
            patience = null;
        }
        if (error == null) {
            stream.onTaken(1);
        } else if (error != CANCELLED) {
            stream.onLost(error);
        }
    }
}
