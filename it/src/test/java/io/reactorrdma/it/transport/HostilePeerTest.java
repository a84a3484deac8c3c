package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.GrantOffer;
import io.reactorrdma.internal.wire.Hello;
import io.reactorrdma.internal.wire.Requests;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A peer that says hello and then breaks the protocol loses its connection, and nothing else happens. */
class HostilePeerTest {
    private static final int MEMORY = 64;

    private final Rig rig = new Rig(Setup.ONE_POLLER);

    @AfterEach
    void checkForLeaks() {
        rig.close();
    }

    private static ByteBuffer frame(int type, int length) {
        return ByteBuffer.allocate(Frames.HEADER + length).order(LITTLE_ENDIAN).putInt(Frames.header(type, length));
    }

    private static ByteBuffer request(int kind, long grant, long offset, int length) {
        return frame(Frames.REQUEST, Requests.HEADER + 8)
                .putInt(kind)
                .putInt(length)
                .putLong(grant)
                .putLong(offset);
    }

    /** The server has made one grant, with id 1, for writing only. */
    private static Map<String, ByteBuffer> violations() {
        return Map.ofEntries(
                Map.entry("outside its grant", request(Requests.WRITE, 1, MEMORY - 7, 8)),
                Map.entry("reached outside", request(Requests.WRITE, 1, -8, 8)),
                Map.entry("more than its grant allows", request(Requests.READ, 1, 0, 8)),
                Map.entry("a grant that it does not have", request(Requests.WRITE, 2, 0, 8)),
                Map.entry("not aligned", request(Requests.ATOMIC_WRITE, 1, 4, 8)),
                Map.entry("plain memory", request(Requests.PERSIST, 1, 0, 0)),
                Map.entry("belongs to no", frame(Frames.PERSISTED, 12)),
                Map.entry("no request", frame(Frames.ANSWER, 4)),
                Map.entry("no message", frame(Frames.MESSAGE_MORE, 4)),
                Map.entry(
                        "out of range",
                        frame(Frames.MESSAGE_START, Frames.START_HEADER).putInt(Integer.MAX_VALUE)),
                Map.entry("cut short", frame(Frames.MESSAGE, 0).putInt(0, Frames.header(Frames.MESSAGE, 500))),
                Map.entry("had not sent", frame(Frames.REVOKED, 8).putLong(1)),
                Map.entry("before it ended", frame(Frames.FINISHED, 0)),
                Map.entry("type 99", frame(99, 0)));
    }

    @Test
    void eachViolationIsNamedAndTouchesNoMemory() {
        Region memory = rig.region(rig.serverSide, pattern(1, MEMORY));
        BlockingQueue<Connection> accepted = new LinkedBlockingQueue<>();
        Listener listener = rig.listen(rig.server()
                .handle(c -> c.expose(memory, Access.WRITE)
                        .doOnNext(grant -> accepted.add(c))
                        .then(c.onDispose())));
        violations().forEach((words, frame) -> {
            Endpoint hostile = sayHello(listener);
            eventually("the server has made its grant", () -> !accepted.isEmpty());
            await(send(hostile, frame).onErrorComplete());
            assertThat(failure(
                            ProtocolViolationException.class,
                            accepted.remove().receive().then()))
                    .hasMessageContaining(words);
        });
        assertThat(bytesOf(memory)).isEqualTo(pattern(1, MEMORY));
        await(rig.connect(listener).close());
    }

    @Test
    void anOptionalFrameThatIsNotKnownIsSkipped() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Endpoint newer = sayHello(rig.listen(rig.server().doOnConnection(accepted::complete)));
        await(send(newer, frame(200, 9))
                .then(send(newer, frame(Frames.MESSAGE, 1).put((byte) 'm'))));
        assertThat(await(await(accepted).receive().next()).asString()).isEqualTo("m");
    }

    /** As when a peer is killed: its windows go before its queue pair does. */
    @Test
    void aGrantWhoseKeyIsDeadCutsTheConnectionAndBlamesNoCaller() {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Endpoint dying = sayHello(rig.listen(rig.server().doOnConnection(accepted::complete)));
        byte[] offer = new GrantOffer(
                        1, "dead", 8, Rights.WRITE, Rights.WRITE, GrantOffer.Durability.NONE, 0, 8, new long[] {4096, 77
                        })
                .encode();
        await(send(dying, frame(Frames.GRANT, offer.length).put(offer)));
        Connection connection = await(accepted);
        Mono<Void> write = connection.remoteRegion("dead").flatMap(remote -> remote.write(0, ByteBuffer.allocate(8)));
        assertThat(failure(ConnectionClosedException.class, write).outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
        failure(ConnectionClosedException.class, connection.receive().then());
    }

    private Endpoint sayHello(Listener listener) {
        Endpoint endpoint = rig.keep(await(rig.client().endpoint(listener.address())));
        Region scratch = rig.region(rig.clientSide, 1024);
        Flux.range(0, 8)
                .flatMap(i -> endpoint.receive(scratch).onErrorComplete())
                .subscribe();
        await(endpoint.connect(new Hello(0, Abilities.WRITE | Abilities.WINDOW, 8, 10, 4096, 1000, 1, 1, 7, false).encode()));
        await(send(endpoint, frame(Frames.OPEN, 0)));
        return endpoint;
    }

    private Mono<Void> send(Endpoint endpoint, ByteBuffer frame) {
        Region transfer = rig.region(rig.clientSide, Frames.TRANSFER_HEADER + frame.capacity());
        transfer.putByte(Frames.CREDIT_SHIFT, (byte) 10);
        transfer.put(Frames.TRANSFER_HEADER, frame.array());
        return endpoint.send(transfer);
    }
}
