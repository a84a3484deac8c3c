package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import java.nio.ByteBuffer;

/**
 * A client's part on the device that it moves to. It joins only once a frame has gone each way: until then it can still
 * stay on its socket.
 */
public final class JoiningClientHandshaker implements Handshaker {
    private final Address device;
    private final byte[] proof;
    private final ClientHandshaker.Owner owner;
    private final Runnable onJoining;
    private int expected = Frames.PONG;

    /** Once {@code onJoining} has run, the server may have left the socket. */
    public JoiningClientHandshaker(Address device, byte[] proof, ClientHandshaker.Owner owner, Runnable onJoining) {
        this.onJoining = onJoining;
        this.device = device;
        this.proof = proof;
        this.owner = owner;
    }

    @Override
    public void start(Host host) {
        host.send(Frames.PING, new byte[0]);
    }

    @Override
    public void onFrame(Host host, int type, ByteBuffer bytes, int index, int length) {
        if (type == Frames.REFUSE) {
            throw ClientHandshaker.refused(device, TextCodec.printable(bytes, index, length));
        }
        require(type == expected, "its handshake is out of order");
        if (type == Frames.PONG) {
            onJoining.run();
            host.send(Frames.JOIN, proof);
            expected = Frames.READY;
        } else {
            owner.onOpen(host.open());
        }
    }

    @Override
    public boolean onClosed(RdmaException cause) {
        return owner.onHandshakeClosed(cause);
    }
}
