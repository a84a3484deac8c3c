package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.protocol.codec.MoveOffer;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import java.nio.ByteBuffer;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The client's part. The metadata goes only to a server that has proved the secret. */
public final class ClientHandshaker implements Handshaker {
    /** Who hears what comes of it. */
    public interface Owner {
        void onOpen(ConnectionParts parts);

        /** The server has let us in, and offers its devices. If none of them works, {@code stay} goes on without. */
        default void onOffer(MoveOffer offer, Runnable stay) {
            throw new ProtocolViolationException("it offers a move that we did not ask for");
        }

        /** See {@link Handshaker#onClosed}. */
        boolean onHandshakeClosed(RdmaException cause);
    }

    private static final int NOTHING = -1;

    private final Address server;
    private final Map<String, String> metadata;
    private final @Nullable HmacAuthenticator authenticator;
    private final Owner owner;
    private int expected;
    private boolean mayBeOffered;

    public ClientHandshaker(Address server, Settings settings, Map<String, String> metadata, Owner owner) {
        this.server = server;
        this.metadata = metadata;
        this.owner = owner;
        authenticator = settings.secret()
                .map(secret -> new HmacAuthenticator(secret, true))
                .orElse(null);
    }

    public static ConnectFailedException refused(Address server, String reason) {
        return new ConnectFailedException("The server at " + server + " refused the connection. " + reason, reason);
    }

    @Override
    public void start(Host host) {
        if (authenticator == null) {
            askToOpen(host);
        } else {
            ask(host, Frames.CHALLENGE, authenticator.challenge(), Frames.CHALLENGE);
        }
    }

    private void askToOpen(Host host) {
        mayBeOffered = true;
        ask(host, Frames.OPEN, MetadataCodec.encode(metadata), Frames.READY);
    }

    private void ask(Host host, int type, byte[] body, int answer) {
        host.send(type, body);
        expected = answer;
    }

    @Override
    public void onFrame(Host host, int type, ByteBuffer bytes, int index, int length) {
        if (type == Frames.REFUSE) {
            throw refused(server, TextCodec.printable(bytes, index, length));
        }
        if (type == Frames.MOVE && mayBeOffered) {
            mayBeOffered = false;
            expected = NOTHING;
            owner.onOffer(
                    MoveOffer.decode(bytes, index, length), () -> ask(host, Frames.STAY, new byte[0], Frames.READY));
            return;
        }
        require(type == expected, "its handshake is out of order");
        if (type == Frames.READY) {
            owner.onOpen(host.open());
        } else if (type == Frames.CHALLENGE) {
            requireNonNull(authenticator).onChallenge(bytes, index, length);
            ask(host, Frames.PROOF, authenticator.proof(), Frames.PROOF);
        } else if (requireNonNull(authenticator).accepts(bytes, index, length)) {
            askToOpen(host);
        } else {
            throw new ConnectFailedException(
                    "The server at " + server + " does not know the secret. Check the address.");
        }
    }

    @Override
    public boolean onClosed(RdmaException cause) {
        return owner.onHandshakeClosed(cause);
    }
}
