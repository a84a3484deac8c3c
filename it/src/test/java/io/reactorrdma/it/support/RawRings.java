package io.reactorrdma.it.support;

import static io.reactorrdma.it.support.Checks.eventually;

import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.nio.ByteBuffer;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/** Takes over a shm endpoint that has connected, and sends and hears packets on its rings as a connection would. */
final class RawRings implements MessageChannel.Listener {
    private final TransportEndpoint transport;
    private final Consumer<byte[]> onPacket;
    private final Queue<byte[]> unsent = new ConcurrentLinkedQueue<>();

    private EndpointListener owner;
    private MessageChannel channel;

    RawRings(Endpoint endpoint, Consumer<byte[]> onPacket) {
        this.onPacket = onPacket;
        transport = Internals.get(endpoint, "transport");
        transport.context().execute(() -> {
            if (transport.context().wasConnected() && !transport.context().isStopping()) {
                owner = transport.listener();
                channel = transport.openChannel().messages();
                channel.start(0, new MemoryBudget(0).open(), this);
            }
        });
    }

    void send(byte[] packet) {
        unsent.add(packet);
        transport.context().execute(() -> {});
        eventually(
                "the packet has gone",
                () -> unsent.isEmpty() || !transport.context().isUsable());
    }

    @Override
    public void progress() {
        while (!unsent.isEmpty() && channel.room(unsent.element().length) > 0) {
            byte[] packet = unsent.element();
            channel.bytes().put(channel.claim(packet.length), packet);
            channel.publish();
            unsent.remove();
        }
    }

    @Override
    public void onPacket(ByteBuffer bytes, int from, int to, int renewal) {
        byte[] packet = new byte[to - from];
        bytes.get(from, packet);
        onPacket.accept(packet);
    }

    @Override
    public void onHeard() {}

    @Override
    public void onImmediate(int value) {}

    @Override
    public int renewal() {
        return 0;
    }

    @Override
    public void onClosed(RdmaException cause) {
        owner.onClosed(cause);
    }
}
