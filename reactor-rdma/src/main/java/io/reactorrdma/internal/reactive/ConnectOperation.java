package io.reactorrdma.internal.reactive;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.AddressResolver;
import io.reactorrdma.internal.bootstrap.Connector;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import reactor.core.Disposable;

/** Gets a new endpoint to an address. Cancelling, at any moment before the result is taken, ends it. */
public abstract class ConnectOperation<T extends Disposable> extends LoopOperation<T> implements EndpointListener {
    protected final Connector connector;

    protected ConnectOperation(
            PollerContext pollerContext,
            AddressResolver resolver,
            Address address,
            Settings settings,
            QueuePairOptions options) {
        super(pollerContext.poller());
        connector = new Connector(pollerContext, resolver, address, settings, options, this, this::fail);
    }

    /** Returns the one that is being tried. */
    protected final TransportEndpoint endpoint() {
        return connector.endpoint();
    }

    @Override
    protected final void start() {
        connector.start();
    }

    @Override
    protected final void succeed(T result) {
        succeed(result, endpoint());
    }

    /** The result is on {@code chosen}, which need not be the endpoint that was tried. */
    protected final void succeed(T result, TransportEndpoint chosen) {
        connector.succeed(chosen);
        super.succeed(result);
    }

    @Override
    protected final void onCancel() {
        connector.cancel();
    }

    @Override
    public final void onClosed(RdmaException cause) {
        connector.onEndpointClosed(cause);
    }

    private void fail(RdmaException cause) {
        stop(
                cause instanceof ConnectionClosedException
                        ? new ConnectFailedException("Cannot connect. " + cause.getMessage()
                                + " If that fails too, see the server's log: its connectTimeout may be passing.")
                        : cause);
    }
}
