package io.reactorrdma.it.fuzz;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.pattern;
import static io.reactorrdma.it.support.RawPeer.frame;
import static io.reactorrdma.it.support.RawPeer.packet;
import static io.reactorrdma.it.support.RawPeer.request;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.codec.RmaFrames;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.RawPeer;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A conversation with every type of frame and a few flaws, against a connection that is busy. */
class FramesFuzzTest extends Fuzz {
    /** The length of the grant, and of the memory on each side of it. */
    private static final int PART = 64;

    private static final int ALL_RIGHTS = AccessFlags.READ | AccessFlags.WRITE | AccessFlags.ATOMIC;

    private final Queue<Throwable> errors = new ConcurrentLinkedQueue<>();
    private final List<CompletableFuture<?>> outstanding = new ArrayList<>();

    @Test
    void frames() {
        byte[] guard = pattern(1, PART);
        Region memory = fixture.region(fixture.serverSide, 3 * PART);
        memory.put(0, guard);
        memory.put(2 * PART, guard);
        Queue<Connection> opened = new ConcurrentLinkedQueue<>();
        Listener listener =
                fixture.listen(fixture.server().revokeTimeout(Checks.TIMEOUT).doOnConnection(opened::add));
        rounds(mutator -> {
            try (RawPeer peer = RawPeer.open(fixture, listener)) {
                eventually("the connection is open", () -> !opened.isEmpty());
                round(mutator, peer, opened.remove(), memory);
            }
            assertThat(bytesOf(memory.slice(0, PART))).isEqualTo(guard);
            assertThat(bytesOf(memory.slice(2 * PART, PART))).isEqualTo(guard);
        });
    }

    private void round(Mutator mutator, RawPeer peer, Connection victim, Region memory) {
        errors.clear();
        outstanding.clear();
        List<List<ByteBuffer>> script = conversation(makeBusy(peer, victim, memory));
        List<ByteBuffer> flawed = mutator.pick(script);
        for (List<ByteBuffer> frames : script) {
            List<ByteBuffer> sent = new ArrayList<>(frames);
            if (frames == flawed || mutator.oneIn(16)) {
                int index = sent.indexOf(mutator.pick(sent));
                ByteBuffer stranger = mutator.pick(mutator.pick(script));
                sent.set(index, mutator.oneIn(5) ? stranger : mutator.mutate(sent.get(index)));
            }
            byte[] bytes = packet(sent.toArray(ByteBuffer[]::new));
            peer.send(mutator.oneIn(32) ? mutator.mutate(bytes) : bytes);
        }
        if (mutator.isIdle) {
            outstanding.forEach(operation -> await(operation));
            assertThat(errors).isEmpty();
        }
        peer.send(packet(frame(Frames.CLOSE, 8), frame(Frames.END, 0), frame(Frames.FINISHED, 0)));
        // In one packet with the last straw, these cannot make the end a graceful one.
        int last = mutator.isIdle ? Frames.PONG : mutator.pick(List.of(Frames.FINISHED_ACK, Frames.BYE));
        peer.send(packet(frame(last, 0), LAST_STRAW));
        assertThat(endOf(victim))
                .isInstanceOf(ProtocolViolationException.class)
                .hasMessageContaining(mutator.isIdle ? "type 99" : "");
        outstanding.forEach(operation -> await(operation));
        assertThat(errors).allMatch(RdmaException.class::isInstance);
    }

    /** Leaves grant 1 live and grant 2 being revoked, and returns the ticket of a durable flush. */
    private long makeBusy(RawPeer peer, Connection victim, Region memory) {
        await(victim.expose(memory.slice(PART, PART), Access.values()));
        Grant revoked = await(victim.expose(memory.slice(PART, 8), Access.READ));
        peer.send(offer(1, "theirs", 0));
        RemoteRegion remote = await(victim.remoteRegion("theirs"));
        peer.send(packet(frame(Frames.CALL_LIMIT, 8).putLong(1)));
        start(victim.request(Message.of("asked")));
        peer.expect(Frames.CALL_START, 1);
        fixture.keep(victim.respond(request -> Mono.never()).onErrorComplete().subscribe());
        start(victim.receive().take(3));
        start(victim.receive(5, 0));
        start(victim.notifications().take(1));
        start(victim.remoteRegion("later"));
        start(revoked.revoke());
        start(remote.writeWithImmediate(0, ByteBuffer.allocate(8), 1));
        start(remote.fetchAndAdd(8, 1));
        start(remote.flush(Flush.DURABLE));
        start(remote.read(0, 8));
        peer.expect(Frames.REVOKE, 1);
        return peer.expect(Frames.REQUEST, 5).stream()
                .filter(request -> request.getInt(RmaFrames.KIND) == RmaFrames.PERSIST)
                .findFirst()
                .orElseThrow()
                .getLong(RmaFrames.COMPARE);
    }

    private void start(Publisher<?> operation) {
        outstanding.add(Flux.from(operation)
                .doOnError(errors::add)
                .onErrorComplete()
                .then()
                .toFuture());
    }

    private static ByteBuffer offer(long id, String name, int windowRights, long... windows) {
        GrantOffer.Durability durability = GrantOffer.Durability.BY_OWNER;
        return frame(
                Frames.GRANT,
                new GrantOffer(id, name, PART, ALL_RIGHTS, windowRights, durability, 0, 32, windows).encode());
    }

    private static ByteBuffer start(int length, int flags, int first) {
        return frame(Frames.MESSAGE_START, Frames.START_HEADER + first)
                .putInt(length)
                .putInt(flags)
                .putInt(9)
                .putLong(5);
    }

    private static ByteBuffer body(int type, long id, int length, int flags, int first) {
        return frame(type, CallFrames.HEADER + first).putLong(id).putInt(length).putInt(flags);
    }

    /** Only a write has bytes after its header. */
    private static ByteBuffer ask(int kind, int length, long operand) {
        byte[] whole = request(kind, 1, PART - 8, length).putLong(operand).array();
        int end = whole.length - (kind == RmaFrames.WRITE ? 0 : 8);
        return frame(Frames.REQUEST, Arrays.copyOfRange(whole, Frames.HEADER, end));
    }

    /** Returns the frames of each packet. */
    private static List<List<ByteBuffer>> conversation(long ticket) {
        byte[] split = offer(3, null, 0).array();
        return List.of(
                List.of(frame(Frames.MESSAGE, 20), start(12, Frames.HAS_IMMEDIATE, 4), frame(Frames.MESSAGE_MORE, 8)),
                List.of(
                        frame(Frames.CALL_CONTEXT, 12).putLong(7),
                        body(Frames.CALL_START, 7, 10, Frames.HAS_TAG, 4),
                        body(Frames.CALL_START, 8, 100, CallFrames.OFFERED, 0),
                        frame(Frames.CALL_MORE, 14).putLong(7),
                        frame(Frames.REPLY_GO, 8).putLong(9)),
                List.of(
                        body(Frames.REPLY_START, 1, 6, 0, 2),
                        frame(Frames.CALL_RETURNED, 9).putLong(2),
                        frame(Frames.CALL_GO, 8).putLong(2),
                        frame(Frames.REPLY_MORE, 12).putLong(1)),
                List.of(
                        frame(Frames.CALL_CANCEL, 8).putLong(7),
                        frame(Frames.CALL_CANCEL, 8).putLong(8),
                        frame(Frames.ABORT, 1)),
                List.of(start(30, 0, 10), frame(Frames.MESSAGE_ABANDON, 0), frame(Frames.MESSAGE, 0)),
                List.of(start(6, Frames.HAS_TAG, 6), frame(Frames.WINDOW_WANTED, 8)),
                List.of(ask(RmaFrames.WRITE, 0, 0), ask(RmaFrames.READ, 8, 0), ask(RmaFrames.FLUSH_VISIBLE, 0, 8)),
                List.of(ask(RmaFrames.FETCH_AND_ADD, 0, 1), ask(RmaFrames.COMPARE_AND_SWAP, 0, 2)),
                List.of(ask(RmaFrames.ATOMIC_WRITE, 0, 3), ask(RmaFrames.NOTIFY, 0, 4)),
                List.of(
                        frame(Frames.ANSWER, 4),
                        frame(Frames.ANSWER, 4),
                        frame(Frames.ANSWER, 12),
                        frame(Frames.READ_DATA, 3),
                        frame(Frames.READ_DATA, 5),
                        frame(Frames.PERSISTED, 12).putLong(ticket)),
                List.of(
                        offer(2, "later", AccessFlags.WRITE, 4096, 77, 8192, 78),
                        frame(Frames.PART, Arrays.copyOf(split, 10)),
                        frame(Frames.LAST_PART, Arrays.copyOfRange(split, 10, split.length))),
                List.of(
                        frame(Frames.STORAGE_FAILED, 16).putLong(3),
                        frame(Frames.REVOKE, 8).putLong(3),
                        frame(Frames.REVOKED, 8).putLong(2)),
                List.of(
                        frame(Frames.NOTIFICATION_CREDIT, 8).putLong(1),
                        frame(Frames.PING, 0),
                        frame(Frames.WINDOW_RESIZED, 8)));
    }
}
