package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.connection.CloseReason;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.MessageChannel;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds out why a connection has ended, and tells the peer why we abort it, if that can be done at once. */
public final class CloseReporter {
    private static final List<CloseReason.Kind> CODES =
            List.of(CloseReason.Kind.DISPOSED, CloseReason.Kind.TIMED_OUT, CloseReason.Kind.FAILED);

    private record Reason(Kind kind, End initiator, String message) implements CloseReason {
        @Override
        public String toString() {
            return kind + " (" + initiator + "): " + message;
        }
    }

    private final ChannelContext context;
    private final MessageChannel channel;
    private final CloseHandshake handshake;
    private CloseReason.@Nullable Kind peers;
    private CloseReason.Kind ours = CloseReason.Kind.DISPOSED;

    CloseReporter(Channel transport, CloseHandshake handshake) {
        context = transport.context();
        channel = transport.messages();
        this.handshake = handshake;
    }

    /** Ends the connection as its user or its listener wishes. On the loop. */
    public void dispose(CloseReason.Kind why) {
        ours = context.isUsable() ? why : ours;
        context.close(
                switch (why) {
                    case FAILED -> "was aborted, because its handler failed";
                    case TIMED_OUT -> "was aborted at the timeout of its listener's close";
                    default -> "was disposed";
                });
    }

    /** The open packet goes too, since its messages were reported as taken. */
    void tellPeer() {
        if (!handshake.isGraceful()) {
            if (channel.room(Frames.HEADER + 1) > 0) {
                int index = Frames.claim(channel, Frames.ABORT, 1);
                channel.bytes().put(index, (byte) CODES.indexOf(ourKind()));
            }
            channel.publishNow();
        }
    }

    /** Takes an ABORT frame. The disconnect follows it. */
    void onAbort(ByteBuffer bytes, int index, int length) {
        int code = length > 0 ? bytes.get(index) : -1;
        require(code >= 0 && code < CODES.size(), "it aborted for an unknown reason");
        peers = CODES.get(code);
        context.explainLoss(ChannelErrors.ended(
                context.peer(),
                "was cut: the peer aborted it",
                " " + ofPeer(peers).message()));
    }

    private CloseReason.Kind ourKind() {
        if (context.wasClosedByUser()) {
            return ours;
        }
        return context.cause() instanceof RdmaTimeoutException ? CloseReason.Kind.TIMED_OUT : CloseReason.Kind.FAILED;
    }

    /** On any thread, once the connection has ended. */
    public CloseReason reason() {
        if (handshake.isGraceful()) {
            return handshake.beganHere()
                    ? new Reason(
                            CloseReason.Kind.GRACEFUL,
                            CloseReason.End.LOCAL,
                            "We closed the connection to " + context.peer() + ".")
                    : ofPeer(CloseReason.Kind.GRACEFUL);
        }
        if (peers != null) {
            return ofPeer(peers);
        }
        String message = String.valueOf(context.cause().getMessage());
        return context.wasLost()
                ? new Reason(CloseReason.Kind.LOST, CloseReason.End.UNKNOWN, message)
                : new Reason(ourKind(), CloseReason.End.LOCAL, message);
    }

    private CloseReason ofPeer(CloseReason.Kind kind) {
        String deed =
                switch (kind) {
                    case GRACEFUL -> "closed the connection.";
                    case DISPOSED -> "disposed of the connection.";
                    case TIMED_OUT -> "aborted the connection, after waiting too long for us. See its log.";
                    default -> "aborted the connection, because of a failure there. See its log.";
                };
        return new Reason(kind, CloseReason.End.PEER, "The peer at " + context.peer() + " " + deed);
    }
}
