package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.FrontDoor;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.TimerQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.protocol.codec.MoveOffer;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Counters;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Takes a client through the secret, the admission and any offer of a device. A refused one disconnects itself, so that
 * it has heard why.
 */
public final class ServerHandshaker implements Handshaker {
    private static final int NOTHING = -1;

    /** Who decides on the client, and hears what became of it. */
    public interface Admission {
        /** Gives {@code decided}, on any thread, null to let the client in, or why not. */
        void decide(Map<String, String> metadata, Consumer<@Nullable String> decided);

        /** Returns the move of a client that has been let in; or null if it is to stay on this channel. */
        FrontDoor.@Nullable Move offer(Map<String, String> metadata);

        void onOpen(ConnectionParts parts, Map<String, String> metadata);

        void onRefused(String reason);

        /** The channel has ended without opening, perhaps after a refusal. */
        void onFailed(RdmaException cause);
    }

    private final ChannelContext context;
    private final Counters counters;
    private final Admission admission;
    private final @Nullable HmacAuthenticator authenticator;
    private final long deadlineNanos;
    private FrontDoor.@Nullable Move move;
    private int expected;

    public ServerHandshaker(Channel channel, Settings settings, Admission admission) {
        context = channel.context();
        counters = channel.counters();
        this.admission = admission;
        deadlineNanos = context.nanoTime() + TimerQueue.nanos(settings.connectTimeout());
        authenticator = settings.secret()
                .map(secret -> new HmacAuthenticator(secret, false))
                .orElse(null);
        expected = authenticator == null ? Frames.OPEN : Frames.CHALLENGE;
    }

    @Override
    public void onFrame(Host host, int type, ByteBuffer bytes, int index, int length) {
        require(type == expected, "its handshake is out of order");
        expected = NOTHING;
        if (type == Frames.OPEN) {
            Map<String, String> metadata = MetadataCodec.decode(bytes, index, length);
            if (host.tryCharge(MetadataCodec.costOf(metadata))) {
                admission.decide(metadata, refusal -> context.executeInOrder(() -> onDecided(host, metadata, refusal)));
            } else {
                refuse(host, Counters.Refusal.LIMIT, NO_BUDGET);
            }
        } else if (type == Frames.STAY) {
            require(requireNonNull(move).stay(), "it has moved, and wants to stay too");
            open(host, move.metadata());
        } else if (type == Frames.CHALLENGE) {
            requireNonNull(authenticator).onChallenge(bytes, index, length);
            host.send(Frames.CHALLENGE, authenticator.challenge());
            expected = Frames.PROOF;
        } else if (requireNonNull(authenticator).accepts(bytes, index, length)) {
            host.send(Frames.PROOF, authenticator.proof());
            expected = Frames.OPEN;
        } else {
            refuse(host, Counters.Refusal.SECRET, "The secrets differ. Give both ends the same one.");
        }
    }

    private void onDecided(Host host, Map<String, String> metadata, @Nullable String refusal) {
        if (!context.isUsable()) {
            return;
        }
        if (refusal != null) {
            refuse(host, Counters.Refusal.HOOK, refusal);
            return;
        }
        move = admission.offer(metadata);
        if (move == null) {
            open(host, metadata);
        } else {
            host.send(
                    Frames.MOVE,
                    new MoveOffer(move.proof(), Duration.ofNanos(deadlineNanos - context.nanoTime()), move.offers())
                            .encode());
            expected = Frames.STAY;
        }
    }

    private void open(Host host, Map<String, String> metadata) {
        host.send(Frames.READY, new byte[0]);
        admission.onOpen(host.open(), metadata);
    }

    private void refuse(Host host, Counters.Refusal why, String reason) {
        counters.countRefusal(why);
        byte[] text = reason.getBytes(UTF_8);
        host.send(Frames.REFUSE, Arrays.copyOf(text, Math.min(text.length, TextCodec.MAX_SHOWN)));
        admission.onRefused(ChannelErrors.printable(reason));
    }

    @Override
    public boolean onClosed(RdmaException cause) {
        boolean hasMoved = move != null && !move.stay();
        if (!hasMoved) {
            admission.onFailed(cause);
        }
        return hasMoved;
    }
}
