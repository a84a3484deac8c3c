package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static io.reactorrdma.it.support.RawPeer.frame;
import static io.reactorrdma.it.support.RawPeer.request;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.codec.RmaFrames;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RawPeer;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

/** A peer that says hello and then breaks the protocol loses its connection, and nothing else happens. */
@Tag("endpoints")
class HostilePeerTest {
    private static final int MEMORY = 64;

    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    /** The server has made one grant, with id 1, for writing only. */
    private static Map<String, ByteBuffer> violations() {
        return Map.ofEntries(
                Map.entry("outside its grant", request(RmaFrames.WRITE, 1, MEMORY - 7, 8)),
                Map.entry("reached outside", request(RmaFrames.WRITE, 1, -8, 8)),
                Map.entry("more than its grant allows", request(RmaFrames.READ, 1, 0, 8)),
                Map.entry("a grant that it does not have", request(RmaFrames.WRITE, 2, 0, 8)),
                Map.entry("not aligned", request(RmaFrames.ATOMIC_WRITE, 1, 4, 8)),
                Map.entry("plain memory", request(RmaFrames.PERSIST, 1, 0, 0)),
                Map.entry("belongs to no", frame(Frames.PERSISTED, 12)),
                Map.entry("no request", frame(Frames.ANSWER, 4)),
                Map.entry("no message", frame(Frames.MESSAGE_MORE, 4)),
                Map.entry(
                        "out of range",
                        frame(Frames.MESSAGE_START, Frames.START_HEADER).putInt(Integer.MAX_VALUE)),
                Map.entry("cut short", frame(Frames.MESSAGE, 0).putInt(0, Frames.header(Frames.MESSAGE, 500))),
                Map.entry("had not sent", frame(Frames.REVOKED, 8).putLong(1)),
                Map.entry("FINISHED out of turn", frame(Frames.FINISHED, 0)),
                Map.entry("no leave to", frame(Frames.WRITTEN_MORE, Frames.RING_REFERENCE)),
                Map.entry("had not written", frame(Frames.WRITE_RING_READ, 8).putLong(1)),
                Map.entry("had not made", frame(Frames.WRITE_RING, 8).putLong(1)),
                Map.entry("FINISHED_ACK out of turn", frame(Frames.FINISHED_ACK, 0)),
                Map.entry("BYE out of turn", frame(Frames.BYE, 0)),
                Map.entry("type 99", frame(99, 0)));
    }

    @Test
    void eachViolationIsNamedAndTouchesNoMemory() {
        Region memory = fixture.region(fixture.serverSide, pattern(1, MEMORY));
        BlockingQueue<Connection> accepted = new LinkedBlockingQueue<>();
        Listener listener = fixture.listen(fixture.server()
                .handle(c -> c.expose(memory, Access.WRITE)
                        .doOnNext(grant -> accepted.add(c))
                        .then(c.onDispose())));
        violations().forEach((words, frame) -> {
            RawPeer hostile = RawPeer.open(fixture, listener);
            eventually("the server has made its grant", () -> !accepted.isEmpty());
            hostile.send(frame);
            assertThat(failure(
                            ProtocolViolationException.class,
                            accepted.remove().receive().then()))
                    .hasMessageContaining(words);
        });
        assertThat(bytesOf(memory)).isEqualTo(pattern(1, MEMORY));
        await(fixture.connect(listener).close());
    }

    /** As when a peer is killed: its windows go before its queue pair does. */
    @Test
    void aGrantWhoseKeyIsDeadCutsTheConnectionAndBlamesNoCaller() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        RawPeer dying = RawPeer.open(fixture, fixture.listen(fixture.server().doOnConnection(accepted::complete)));
        byte[] offer = new GrantOffer(
                        1,
                        "dead",
                        8,
                        AccessFlags.WRITE,
                        AccessFlags.WRITE,
                        GrantOffer.Durability.NONE,
                        0,
                        8,
                        new long[] {4096, 77})
                .encode();
        dying.send(frame(Frames.GRANT, offer));
        Connection connection = await(accepted);
        Mono<Void> write = connection.remoteRegion("dead").flatMap(remote -> remote.write(0, ByteBuffer.allocate(8)));
        assertThat(failure(ConnectionClosedException.class, write).outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
        failure(ConnectionClosedException.class, connection.receive().then());
    }
}
