package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.ScheduledTask;
import java.time.Duration;
import java.util.ArrayDeque;

/**
 * One end of a transport's connection, from dialling or being requested to its teardown. The two ends exchange private
 * data as they connect. Then it carries a {@link Channel}, or the work of a user's {@code Endpoint}. Poller only.
 */
public abstract class TransportEndpoint implements IoHandler, ChannelContext.Driver {
    /** How far connecting has come. */
    protected enum Setup {
        RESOLVING,
        OPEN,
        CONNECTING,
        CONNECTED,
        REJECTED
    }

    protected final ChannelContext context;
    protected final PendingOperations operations;
    protected final Counters counters;
    protected EndpointListener listener = cause -> {};
    protected Setup setup = Setup.RESOLVING;
    protected boolean localPortWasTaken;

    private final Duration connectTimeout;
    private final ArrayDeque<Runnable> cleanUps = new ArrayDeque<>(3);
    private Runnable onEstablished = () -> {};
    private ScheduledTask deadline = () -> {};

    protected TransportEndpoint(
            EventLoop loop,
            Transport transport,
            Address peer,
            Counters counters,
            Duration connectTimeout,
            int maxPendingOperations) {
        this.counters = counters;
        this.connectTimeout = connectTimeout;
        context = new ChannelContext(loop, transport, peer, this);
        operations = new PendingOperations(context, maxPendingOperations);
    }

    /** Starts towards the peer. {@link EndpointListener#onOpen} or {@link EndpointListener#onClosed} follows. */
    public abstract void dial();

    /** Creates the queues of one that was requested. */
    public abstract void open();

    /** Returns one that is open and yet to connect as a channel. */
    public abstract Channel openChannel();

    protected abstract void sendConnect(byte[] privateData);

    protected abstract void sendAccept(byte[] privateData);

    protected abstract void sendReject(byte[] privateData);

    /** Returns what to add to a timeout of connecting, after a space; or nothing. */
    protected String hintForTimeout() {
        return "";
    }

    public final ChannelContext context() {
        return context;
    }

    public final PendingOperations operations() {
        return operations;
    }

    public final Counters counters() {
        return counters;
    }

    public final EndpointListener listener() {
        return listener;
    }

    public final void setListener(EndpointListener next) {
        listener = next;
    }

    /** Sets what runs when the handshake is over. */
    public final void whenEstablished(Runnable action) {
        onEstablished = action;
    }

    /** Adds what runs at the end, before the listener hears of it. */
    public final void whenClosed(Runnable action) {
        cleanUps.add(action);
    }

    /** The handshake is over. */
    public final void onEstablished() {
        deadline.cancel();
        deadline = () -> {};
        onEstablished.run();
    }

    /** Starts the connect timeout again. */
    public final void startDeadline() {
        deadline.cancel();
        deadline = context.schedule(
                connectTimeout,
                () -> context.abort(ChannelErrors.ofTimeout(context.peer(), connectTimeout, hintForTimeout())));
    }

    public final void connect(byte[] privateData) {
        beginHandshake();
        listener.postReceivesThen(() -> sendConnect(privateData));
    }

    public final void accept(byte[] privateData) {
        beginHandshake();
        listener.postReceivesThen(() -> sendAccept(privateData));
    }

    /** It needs no queues. */
    public final void reject(byte[] privateData) {
        if (setup != Setup.RESOLVING) {
            beginHandshake();
        }
        sendReject(privateData);
        context.close("was rejected");
    }

    private void beginHandshake() {
        context.checkAlive();
        if (setup != Setup.OPEN) {
            throw new InvalidStateException("This endpoint has connected or answered already. Do that only once.");
        }
        setup = Setup.CONNECTING;
    }

    /** Returns whether a listener has accepted or rejected this. */
    public final boolean wasAnswered() {
        return setup == Setup.CONNECTED || setup == Setup.REJECTED;
    }

    /** Returns whether it failed for the port that it was given: Soft-iWARP picks one without asking TCP. */
    public final boolean localPortWasTaken() {
        return localPortWasTaken;
    }

    protected final void onConnected(byte[] privateData) {
        if (setup == Setup.CONNECTING && context.isUsable()) {
            setup = Setup.CONNECTED;
            counters.opened++;
            whenClosed(() -> counters.closed++);
            context.onConnected();
            listener.onConnected(privateData);
        }
    }

    protected final void onRejected(byte[] privateData) {
        if (setup == Setup.CONNECTED) {
            context.abort(ChannelErrors.cut(context.peer(), ""));
        } else {
            setup = Setup.REJECTED;
            context.abort(listener.onRejected(privateData));
        }
    }

    /** Ends all that is under way, once the transport has let go of it. It may be called again. */
    protected final void endAll(boolean peerIsOut) {
        operations.endAll(peerIsOut);
        while (!cleanUps.isEmpty()) {
            cleanUps.element().run();
            cleanUps.remove();
        }
        listener.onClosed(context.cause());
    }

    @Override
    public final void onHeapExhausted() {
        context.onHeapExhausted();
    }

    @Override
    public final void onShutdown() {
        context.close("ended with its Rdma");
    }
}
