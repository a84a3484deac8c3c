package io.reactorrdma.internal.endpoint;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Kind;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import java.util.function.Consumer;
import reactor.core.CoreSubscriber;

/** An endpoint's connect, accept or reject. */
final class Handshake extends Call<Void> {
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

    private final Link link;
    private final boolean dialled;
    private final Step step;
    private final byte[] data;
    private final Consumer<Handshake> onBegun;

    Handshake(
            CoreSubscriber<? super Void> subscriber,
            Link link,
            boolean dialled,
            Step step,
            byte[] data,
            Consumer<Handshake> onBegun) {
        super(subscriber);
        this.link = link;
        this.dialled = dialled;
        this.step = step;
        this.data = data;
        this.onBegun = onBegun;
    }

    @Override
    protected Link owner() {
        return link;
    }

    @Override
    protected Poller poller() {
        return link.poller();
    }

    @Override
    protected void prepare() {
        if (dialled != (step == Step.CONNECT)) {
            throw new InvalidStateException("A client's endpoint connects, and a server's accepts or rejects.");
        }
        // An XRC accept begins with the number of its receive queue.
        int most = step.maxData - (step == Step.ACCEPT && link.settings().kind() == Kind.XRC ? Integer.BYTES : 0);
        if (data.length > most) {
            throw new LimitException("The private data has " + data.length + " bytes, and " + most
                    + " is the most here. Send the rest in a message.");
        }
    }

    @Override
    protected void start() {
        switch (step) {
            case CONNECT -> link.connect(data);
            case ACCEPT -> link.accept(data);
            case REJECT -> link.reject(data);
        }
        if (link.isUsable()) {
            link.startDeadline();
        }
        onBegun.accept(this);
    }

    @Override
    protected void onCancelling() {
        poller().execute(() -> link.close("was cancelled"));
    }

    void onClosed(RdmaException cause) {
        stop(step == Step.REJECT && link.wasClosedByUser() ? null : cause);
    }
}
