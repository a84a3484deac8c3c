package io.reactorrdma.internal.reactive;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Dialer;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.LinkHandler;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.link.Station;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Poller;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;

/** A subscription to a new link. Cancelling, at any moment before the result is taken, ends the link. */
public abstract class Dialing<T extends Disposable> extends Call<T> implements LinkHandler {
    private final Poller poller;
    private final Dialer dialer;
    private @Nullable T result;

    protected Dialing(
            CoreSubscriber<? super T> subscriber,
            Station station,
            Address address,
            Settings settings,
            Queues.Depths depths) {
        super(subscriber);
        poller = station.poller();
        dialer = new Dialer(station, address, settings, depths, this, this::fail);
    }

    /** Returns the link that is being tried. */
    protected final Link link() {
        return dialer.link();
    }

    @Override
    protected final Poller poller() {
        return poller;
    }

    @Override
    protected final RdmaException endedError() {
        return Memories.disposed();
    }

    @Override
    protected final void start() {
        dialer.start();
    }

    protected final void succeed(T value) {
        result = value;
        dialer.succeed();
        stop(null);
    }

    @Override
    protected final @Nullable T result() {
        return result;
    }

    @Override
    protected final void onCancel() {
        dialer.cancel();
    }

    @Override
    protected final void onDropped(T dropped) {
        dropped.dispose();
    }

    @Override
    public final void onClosed(RdmaException cause) {
        dialer.onLinkClosed(cause);
    }

    private void fail(RdmaException cause) {
        stop(
                cause instanceof ConnectionClosedException
                        ? new ConnectFailedException("Cannot connect. " + cause.getMessage())
                        : cause);
    }
}
