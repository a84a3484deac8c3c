package io.reactorrdma.it.support;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.codec.RmaFrames;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.internal.transport.queuepair.PacketHeader;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** An endpoint that stands in for a {@code Connection}, and sends whatever bytes a test gives it. */
public final class RawPeer implements AutoCloseable {
    private static final int RECEIVES = 16;
    private static final int SHIFT = 12;
    private static final int SIZE = 1 << SHIFT;

    private static final boolean ON_SHM = TestTransport.transport() == Transport.SHM;

    /** On a socket or a ring, a packet is only its frames. */
    private static final int HEADER = ON_SHM || TestTransport.transport() == Transport.TCP ? 0 : PacketHeader.SIZE;

    public final Endpoint endpoint;

    private final Region memory;
    private final List<ByteBuffer> heard = new CopyOnWriteArrayList<>();

    /** On shm, once the endpoint has connected. */
    private RawRings rings;

    /** Takes an endpoint that is yet to connect or accept. */
    public RawPeer(ConnectionFixture fixture, Rdma side, Endpoint endpoint) {
        this.endpoint = fixture.keep(endpoint);
        memory = fixture.region(side, (RECEIVES + 1) * SIZE);
        for (int i = 1; i <= RECEIVES; i++) {
            Slice buffer = memory.slice(i * SIZE, SIZE);
            endpoint.receive(buffer)
                    .doOnNext(completion -> hear(bytesOf(buffer.slice(0, completion.length()))))
                    .repeat()
                    .onErrorComplete()
                    .subscribe();
        }
    }

    public static RawPeer dial(ConnectionFixture fixture, Listener listener) {
        return new RawPeer(fixture, fixture.clientSide, await(fixture.client().endpoint(listener.address())));
    }

    /** Returns a client that has said hello and asked to open. */
    public static RawPeer open(ConnectionFixture fixture, Listener listener) {
        RawPeer peer = dial(fixture, listener);
        await(peer.endpoint.connect(hello(false)));
        peer.send(frame(Frames.OPEN, 0));
        return peer;
    }

    public static byte[] hello(boolean secret) {
        VerbSet verbs = VerbSet.of(Set.of(Verb.WRITE, Verb.EXPOSE, Verb.REVOKE)::contains);
        return new Hello(
                        verbs,
                        PacketHeader.parameters(RECEIVES, SHIFT, 0),
                        4160,
                        1000,
                        4,
                        7,
                        secret ? Hello.SECRET : 0,
                        0)
                .encode();
    }

    /** Returns a frame with a body of zeros, positioned at that body. */
    public static ByteBuffer frame(int type, int length) {
        return ByteBuffer.allocate(Frames.HEADER + length).order(LITTLE_ENDIAN).putInt(Frames.header(type, length));
    }

    public static ByteBuffer frame(int type, byte[] body) {
        return frame(type, body.length).put(body);
    }

    public static ByteBuffer request(int kind, long grant, long offset, int length) {
        return frame(Frames.REQUEST, RmaFrames.HEADER + 8)
                .putInt(kind)
                .putInt(length)
                .putLong(grant)
                .putLong(offset);
    }

    public static byte[] packet(ByteBuffer... frames) {
        ByteBuffer packet = ByteBuffer.allocate(SIZE).put(PacketHeader.CREDIT_SHIFT, (byte) SHIFT);
        packet.position(HEADER);
        Stream.of(frames).forEach(frame -> packet.put(frame.array()));
        return Arrays.copyOf(packet.array(), packet.position());
    }

    public void send(ByteBuffer frame) {
        send(packet(frame));
    }

    /** The other end may have closed, which is no failure here. */
    public void send(byte[] packet) {
        if (ON_SHM) {
            rings().send(packet);
            return;
        }
        memory.put(0, packet);
        await(endpoint.send(memory.slice(0, packet.length)).onErrorComplete(RdmaException.class));
    }

    private RawRings rings() {
        rings = rings == null ? new RawRings(endpoint, this::hear) : rings;
        return rings;
    }

    private void hear(byte[] packet) {
        ByteBuffer bytes = ByteBuffer.wrap(packet).order(LITTLE_ENDIAN);
        for (int index = HEADER; index < packet.length; ) {
            int length = Frames.HEADER + Frames.length(bytes.getInt(index));
            heard.add(bytes.slice(index, length).order(LITTLE_ENDIAN));
            index += length;
        }
    }

    /** Waits for so many frames of a type, or for the end, and returns the bodies of those that have come. */
    public List<ByteBuffer> expect(int type, int count) {
        if (ON_SHM) {
            rings();
        }
        eventually("frames of type " + type + " come", () -> bodies(type).size() >= count || endpoint.isDisposed());
        return bodies(type);
    }

    private List<ByteBuffer> bodies(int type) {
        return heard.stream()
                .filter(frame -> Frames.type(frame.getInt(0)) == type)
                .map(frame -> frame.slice(Frames.HEADER, frame.limit() - Frames.HEADER)
                        .order(LITTLE_ENDIAN))
                .toList();
    }

    @Override
    public void close() {
        endpoint.dispose();
        await(endpoint.onDispose());
        memory.close();
    }
}
