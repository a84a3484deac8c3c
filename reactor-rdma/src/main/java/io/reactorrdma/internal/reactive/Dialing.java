package io.reactorrdma.internal.reactive;

import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.LinkHandler;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Poller;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;

/** A subscription to a new link. Cancelling, at any moment before the result is taken, ends the link. */
public abstract class Dialing<T extends Disposable> extends Call<T> implements LinkHandler {
    protected final Link link;

    private @Nullable T result;

    protected Dialing(CoreSubscriber<? super T> subscriber, Link link) {
        super(subscriber);
        this.link = link;
    }

    @Override
    protected final Poller poller() {
        return link.poller();
    }

    @Override
    protected final RdmaException endedError() {
        return Memories.disposed();
    }

    @Override
    protected final void start() {
        link.setHandler(this);
        link.dial();
    }

    protected final void succeed(T value) {
        result = value;
        stop(null);
    }

    @Override
    protected final @Nullable T result() {
        return result;
    }

    @Override
    protected final void onCancel() {
        link.close("was cancelled");
    }

    @Override
    protected final void onDropped(T dropped) {
        dropped.dispose();
    }

    @Override
    public final void onClosed(RdmaException cause) {
        stop(
                cause instanceof ConnectionClosedException
                        ? new ConnectFailedException("Cannot connect. " + cause.getMessage())
                        : cause);
    }
}
