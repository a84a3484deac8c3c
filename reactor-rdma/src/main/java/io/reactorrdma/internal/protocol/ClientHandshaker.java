package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The client's part. The metadata goes only to a server that has proved the secret. */
public final class ClientHandshaker implements Handshaker {
    private final Address server;
    private final Map<String, String> metadata;
    private final @Nullable HmacAuthenticator authenticator;
    private final Consumer<ConnectionParts> onOpen;
    private final Consumer<RdmaException> onFailed;
    private int expected;

    public ClientHandshaker(
            Address server,
            Settings settings,
            Map<String, String> metadata,
            Consumer<ConnectionParts> onOpen,
            Consumer<RdmaException> onFailed) {
        this.server = server;
        this.metadata = metadata;
        this.onOpen = onOpen;
        this.onFailed = onFailed;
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
        require(type == expected, "its handshake is out of order");
        if (type == Frames.READY) {
            onOpen.accept(host.open());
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
    public void onFailed(RdmaException cause) {
        onFailed.accept(cause);
    }
}
