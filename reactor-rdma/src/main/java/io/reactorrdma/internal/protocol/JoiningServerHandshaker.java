package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.FrontDoor;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Takes a client on the device that it moves to. It was let in on its socket, and proves that it is that one. */
public final class JoiningServerHandshaker implements Handshaker {
    private final FrontDoor.Move move;
    private final Consumer<ConnectionParts> onOpen;
    private int expected = Frames.PING;

    public JoiningServerHandshaker(FrontDoor.Move move, Consumer<ConnectionParts> onOpen) {
        this.move = move;
        this.onOpen = onOpen;
    }

    @Override
    public void onFrame(Host host, int type, ByteBuffer bytes, int index, int length) {
        require(type == expected, "its handshake is out of order");
        if (type == Frames.PING) {
            host.send(Frames.PONG, new byte[0]);
            expected = Frames.JOIN;
            return;
        }
        byte[] proof = new byte[length];
        bytes.get(index, proof);
        if (!host.tryCharge(MetadataCodec.costOf(move.metadata()))) {
            throw new LimitException(NO_BUDGET);
        }
        require(move.arrive(proof), "it is not the client that was let in, or that has stayed on its socket");
        host.send(Frames.READY, new byte[0]);
        onOpen.accept(host.open());
    }

    /** The client says why, and stays where it is. */
    @Override
    public boolean onClosed(RdmaException cause) {
        return false;
    }
}
