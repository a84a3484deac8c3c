package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.link.Station;
import io.reactorrdma.internal.reactive.Dialing;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Hello;
import io.reactorrdma.internal.wire.Metadata;
import io.reactorrdma.internal.wire.Texts;
import java.nio.ByteBuffer;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;

/** A subscription to {@code connect}. The metadata goes only to a server that has proved the secret. */
final class ClientHandshake extends Dialing<Connection> implements Session.Opening {
    private final Map<String, String> metadata;
    private final @Nullable Proofs proofs;
    private @Nullable Hello ours;
    private int expected;

    ClientHandshake(
            CoreSubscriber<? super Connection> subscriber,
            Station station,
            Address address,
            Settings settings,
            Map<String, String> metadata) {
        super(subscriber, station, address, settings, Connections.depths(settings));
        this.metadata = metadata;
        proofs = settings.secret().map(secret -> new Proofs(secret, true)).orElse(null);
    }

    @Override
    public void onOpen() {
        ours = Connections.prepare(link());
        link().connect(ours.encode());
    }

    @Override
    public void onConnected(byte[] privateData) {
        Hello theirs;
        try {
            theirs = Hello.decode(privateData);
        } catch (ConnectFailedException e) {
            throw new ConnectFailedException("Cannot connect to " + link().peer() + ". " + e.getMessage());
        }
        Session session = new Session(link(), requireNonNull(ours), theirs, this);
        if (proofs == null) {
            ask(session, Frames.OPEN, Metadata.encode(metadata), Frames.READY);
        } else {
            ask(session, Frames.CHALLENGE, proofs.challenge(), Frames.CHALLENGE);
        }
    }

    private void ask(Session session, int type, byte[] body, int answer) {
        session.control.add(type, body);
        expected = answer;
    }

    @Override
    public RdmaException onRejected(byte[] privateData) {
        return refused(Hello.reasonOf(privateData));
    }

    private ConnectFailedException refused(String reason) {
        return new ConnectFailedException(
                "The server at " + link().peer() + " refused the connection. " + reason, reason);
    }

    @Override
    public void onFrame(Session session, int type, ByteBuffer bytes, int index, int length) {
        if (type == Frames.REFUSE) {
            throw refused(Texts.printable(bytes, index, length));
        }
        Frames.require(type == expected, "its handshake is out of order");
        if (type == Frames.READY) {
            succeed(session.open(metadata));
        } else if (type == Frames.CHALLENGE) {
            requireNonNull(proofs).onChallenge(bytes, index, length);
            ask(session, Frames.PROOF, proofs.proof(), Frames.PROOF);
        } else if (requireNonNull(proofs).accepts(bytes, index, length)) {
            ask(session, Frames.OPEN, Metadata.encode(metadata), Frames.READY);
        } else {
            throw new ConnectFailedException(
                    "The server at " + link().peer() + " does not know the secret. Check the address.");
        }
    }

    @Override
    public void onFailed(RdmaException cause) {
        onClosed(cause);
    }
}
