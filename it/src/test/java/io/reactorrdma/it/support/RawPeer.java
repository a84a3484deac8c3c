package io.reactorrdma.it.support;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.eventually;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Hello;
import io.reactorrdma.internal.wire.Requests;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** An endpoint that stands in for a {@code Connection}, and sends whatever bytes a test gives it. */
public final class RawPeer implements AutoCloseable {
    private static final int RECEIVES = 16;
    private static final int SHIFT = 12;
    private static final int SIZE = 1 << SHIFT;

    public final Endpoint endpoint;

    private final Region memory;
    private final List<ByteBuffer> heard = new CopyOnWriteArrayList<>();

    /** Takes an endpoint that is yet to connect or accept. */
    public RawPeer(Rig rig, Rdma side, Endpoint endpoint) {
        this.endpoint = rig.keep(endpoint);
        memory = rig.region(side, (RECEIVES + 1) * SIZE);
        for (int i = 1; i <= RECEIVES; i++) {
            Slice buffer = memory.slice(i * SIZE, SIZE);
            endpoint.receive(buffer)
                    .doOnNext(completion -> hear(bytesOf(buffer.slice(0, completion.length()))))
                    .repeat()
                    .onErrorComplete()
                    .subscribe();
        }
    }

    public static RawPeer dial(Rig rig, Listener listener) {
        return new RawPeer(rig, rig.clientSide, await(rig.client().endpoint(listener.address())));
    }

    /** Returns a client that has said hello and asked to open. */
    public static RawPeer open(Rig rig, Listener listener) {
        RawPeer peer = dial(rig, listener);
        await(peer.endpoint.connect(hello(false)));
        peer.send(frame(Frames.OPEN, 0));
        return peer;
    }

    public static byte[] hello(boolean secret) {
        int abilities = Abilities.WRITE | Abilities.WINDOW;
        return new Hello(abilities, RECEIVES, SHIFT, 4160, 1000, 4, 0, 7, secret).encode();
    }

    /** Returns a frame with a body of zeros, positioned at that body. */
    public static ByteBuffer frame(int type, int length) {
        return ByteBuffer.allocate(Frames.HEADER + length).order(LITTLE_ENDIAN).putInt(Frames.header(type, length));
    }

    public static ByteBuffer frame(int type, byte[] body) {
        return frame(type, body.length).put(body);
    }

    public static ByteBuffer request(int kind, long grant, long offset, int length) {
        return frame(Frames.REQUEST, Requests.HEADER + 8)
                .putInt(kind)
                .putInt(length)
                .putLong(grant)
                .putLong(offset);
    }

    public static byte[] transfer(ByteBuffer... frames) {
        ByteBuffer transfer = ByteBuffer.allocate(SIZE).put(Frames.CREDIT_SHIFT, (byte) SHIFT);
        transfer.position(Frames.TRANSFER_HEADER);
        Stream.of(frames).forEach(frame -> transfer.put(frame.array()));
        return Arrays.copyOf(transfer.array(), transfer.position());
    }

    public void send(ByteBuffer frame) {
        send(transfer(frame));
    }

    /** The other end may have closed, which is no failure here. */
    public void send(byte[] transfer) {
        memory.put(0, transfer);
        await(endpoint.send(memory.slice(0, transfer.length)).onErrorComplete(RdmaException.class));
    }

    private void hear(byte[] transfer) {
        ByteBuffer bytes = ByteBuffer.wrap(transfer).order(LITTLE_ENDIAN);
        for (int index = Frames.TRANSFER_HEADER; index < transfer.length; ) {
            int length = Frames.HEADER + Frames.length(bytes.getInt(index));
            heard.add(bytes.slice(index, length).order(LITTLE_ENDIAN));
            index += length;
        }
    }

    /** Waits for so many frames of a type, or for the end, and returns the bodies of those that have come. */
    public List<ByteBuffer> expect(int type, int count) {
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
