package io.reactorrdma.internal.endpoint;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import java.util.function.Consumer;

/** An endpoint's connect, accept or reject. */
final class HandshakeOperation extends UserOperation<Void> {
    /** With the most private data that InfiniBand allows, which holds on every transport so that programs move. */
    enum Step {
        CONNECT(56),
        ACCEPT(196),
        REJECT(148);

        private final int maxData;

        Step(int maxData) {
            this.maxData = maxData;
        }
    }

    private final TransportEndpoint transport;
    private final QueuePairType type;
    private final boolean dialled;
    private final Step step;
    private final byte[] data;
    private final Consumer<HandshakeOperation> onBegun;

    HandshakeOperation(
            TransportEndpoint transport,
            QueuePairType type,
            boolean dialled,
            Step step,
            byte[] data,
            Consumer<HandshakeOperation> onBegun) {
        this.type = type;
        this.transport = transport;
        this.dialled = dialled;
        this.step = step;
        this.data = data;
        this.onBegun = onBegun;
    }

    @Override
    protected ChannelContext context() {
        return transport.context();
    }

    @Override
    protected void prepare() {
        if (dialled != (step == Step.CONNECT)) {
            throw new InvalidStateException("A client's endpoint connects, and a server's accepts or rejects.");
        }
        // An XRC accept begins with the number of its receive queue.
        int most = step.maxData - (step == Step.ACCEPT && type == QueuePairType.XRC ? Integer.BYTES : 0);
        if (data.length > most) {
            throw new LimitException("The private data has " + data.length + " bytes, and " + most
                    + " is the most here. Send the rest in a message.");
        }
    }

    @Override
    protected void start() {
        switch (step) {
            case CONNECT -> transport.connect(data);
            case ACCEPT -> transport.accept(data);
            case REJECT -> transport.reject(data);
        }
        if (context().isUsable()) {
            transport.startDeadline();
        }
        onBegun.accept(this);
    }

    @Override
    protected void onCancelling() {
        context().execute(() -> context().close("was cancelled"));
    }

    void onClosed(RdmaException cause) {
        stop(step == Step.REJECT && context().wasClosedByUser() ? null : cause);
    }
}
