package io.reactorrdma.it.fuzz;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.pattern;
import static io.reactorrdma.it.support.RawPeer.frame;
import static io.reactorrdma.it.support.RawPeer.packet;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Secret;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.it.support.RawPeer;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** Handshakes with a flaw somewhere, against a server and against a client. */
class HandshakeFuzzTest extends Fuzz {
    private static final byte[] KEY = pattern(1, 32);
    private static final byte[] CHALLENGE = pattern(2, Secret.LENGTH);
    private static final Map<String, String> METADATA = Map.of("tenant", "caf\u00e9");

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void server(boolean secret) {
        Queue<Connection> opened = new ConcurrentLinkedQueue<>();
        RdmaServer server = fixture.server().doOnConnection(opened::add);
        Listener listener = fixture.listen(secret ? server.secret(KEY) : server);
        rounds(mutator -> {
            try (RawPeer peer = RawPeer.dial(fixture, listener)) {
                boolean connected = await(peer.endpoint
                        .connect(hello(mutator, secret))
                        .thenReturn(true)
                        .onErrorReturn(ConnectFailedException.class, false));
                boolean proved = !secret || (connected && prove(peer, mutator, true));
                if (connected) {
                    say(peer, mutator, frame(Frames.OPEN, MetadataCodec.encode(METADATA)));
                    eventually("a valid handshake opens", () -> !mutator.isIdle || !opened.isEmpty());
                    peer.send(LAST_STRAW);
                    await(peer.endpoint.onDispose());
                }
                Connection connection = opened.poll();
                if (connection != null) {
                    assertThat(proved).as("the secret was proved").isTrue();
                    assertThat(endOf(connection)).isInstanceOf(ProtocolViolationException.class);
                }
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void client(boolean secret) {
        Queue<Endpoint> requests = new ConcurrentLinkedQueue<>();
        Listener listener = fixture.listen(fixture.server().handleEndpoint(endpoint -> {
            requests.add(endpoint);
            return endpoint.onDispose();
        }));
        RdmaClient client = secret ? fixture.client().secret(KEY) : fixture.client();
        rounds(mutator -> {
            CompletableFuture<Object> outcome = client.connect(listener.address())
                    .cast(Object.class)
                    .onErrorResume(Mono::just)
                    .toFuture();
            eventually("the client has come", () -> !requests.isEmpty());
            try (RawPeer peer = new RawPeer(fixture, fixture.serverSide, requests.remove())) {
                boolean proved = answer(peer, mutator, secret);
                if (await(outcome) instanceof Connection connection) {
                    assertThat(proved).as("the secret was proved").isTrue();
                    assertThat(endOf(connection)).isInstanceOf(ProtocolViolationException.class);
                } else {
                    assertThat(mutator.isIdle).as("a valid handshake failed").isFalse();
                    assertThat(await(outcome))
                            .isInstanceOfAny(ConnectFailedException.class, ProtocolViolationException.class);
                }
            }
        });
    }

    /** Plays the server, and returns whether the client may open. */
    private static boolean answer(RawPeer peer, Mutator mutator, boolean secret) {
        if (mutator.oneIn(6)) {
            await(peer.endpoint.reject(mutator.mutate(Hello.refusal("Not today."))));
            return false;
        }
        await(peer.endpoint.accept(hello(mutator, secret)).onErrorComplete(RdmaException.class));
        boolean proved = !secret || prove(peer, mutator, false);
        if (mutator.isIdle || !secret) {
            peer.expect(Frames.OPEN, 1);
        }
        say(peer, mutator, mutator.oneIn(4) ? frame(Frames.REFUSE, pattern(3, 40)) : frame(Frames.READY, 0));
        peer.send(LAST_STRAW);
        return proved;
    }

    private static byte[] hello(Mutator mutator, boolean secret) {
        return mutator.oneIn(3) ? mutator.mutate(RawPeer.hello(secret)) : RawPeer.hello(secret);
    }

    /** Returns whether the true proof was sent. */
    private static boolean prove(RawPeer peer, Mutator mutator, boolean asClient) {
        if (!asClient) {
            peer.expect(Frames.CHALLENGE, 1);
        }
        if (!contains(say(peer, mutator, challenge()), packet(challenge()))) {
            // The answer may never come. So this proof is a guess.
            say(peer, mutator, frame(Frames.PROOF, pattern(4, Secret.LENGTH)));
            return false;
        }
        List<ByteBuffer> theirs = peer.expect(Frames.CHALLENGE, 1);
        if (theirs.isEmpty()) {
            return false;
        }
        ByteBuffer ours = ByteBuffer.wrap(CHALLENGE);
        byte[] proof = new Secret(KEY)
                .sign(ByteBuffer.allocate(1 + 2 * Secret.LENGTH)
                        .put((byte) (asClient ? 'C' : 'S'))
                        .put(asClient ? ours : theirs.get(0))
                        .put(asClient ? theirs.get(0) : ours)
                        .array());
        return contains(say(peer, mutator, frame(Frames.PROOF, proof)), proof);
    }

    private static ByteBuffer challenge() {
        return frame(Frames.CHALLENGE, CHALLENGE);
    }

    private static boolean contains(byte[] whole, byte[] part) {
        return new String(whole, ISO_8859_1).contains(new String(part, ISO_8859_1));
    }

    /** Sends a frame, perhaps with a flaw in it or in its packet, and returns what was sent. */
    private static byte[] say(RawPeer peer, Mutator mutator, ByteBuffer frame) {
        byte[] bytes = packet(mutator.oneIn(4) ? mutator.mutate(frame) : frame);
        bytes = mutator.oneIn(6) ? mutator.mutate(bytes) : bytes;
        peer.send(bytes);
        return bytes;
    }
}
