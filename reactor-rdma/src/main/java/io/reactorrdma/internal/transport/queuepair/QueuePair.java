package io.reactorrdma.internal.transport.queuepair;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.PendingOperations;
import org.jspecify.annotations.Nullable;

/**
 * One native endpoint, from dialling or adopting to its teardown. It turns events and completions into calls. Poller
 * only.
 */
public final class QueuePair implements IoHandler, ChannelContext.Driver {
    /** Enough to empty the deepest completion queue. */
    private static final int MAX_DRAINING_ITERATIONS = 4096;

    /** How far the connection manager has come. */
    private enum Setup {
        RESOLVING,
        OPEN,
        CONNECTING,
        CONNECTED,
        REJECTED
    }

    private final PollerContext pollerContext;
    private final Poller poller;
    private final ResolvedAddress route;
    private final QueuePairOptions options;
    private final Counters counters;
    private final ChannelContext context;
    private final PendingOperations operations;
    private final QueuePairTeardown teardown;
    private QueuePairListener listener = cause -> {};
    private Runnable onEstablished = () -> {};
    private ScheduledTask deadline = () -> {};
    private Setup setup = Setup.RESOLVING;
    private long id;
    private long endpoint;
    private @Nullable DeviceContext device;
    private @Nullable WorkQueues queues;

    /** The poller's iteration in which this last had a completion or an event. */
    private long activeIteration;

    public QueuePair(PollerContext pollerContext, ResolvedAddress route, Address peer, QueuePairOptions options) {
        this.pollerContext = pollerContext;
        this.route = route;
        this.options = options;
        poller = pollerContext.poller();
        counters = pollerContext.counters(route.transport());
        context = new ChannelContext(poller, route.transport(), peer, this);
        operations = new PendingOperations(context, options.maxPendingOperations());
        teardown = new QueuePairTeardown(poller, this::endAll);
    }

    public ChannelContext context() {
        return context;
    }

    public PendingOperations operations() {
        return operations;
    }

    public WorkQueues queues() {
        return requireNonNull(queues);
    }

    public Counters counters() {
        return counters;
    }

    public QueuePairListener listener() {
        return listener;
    }

    public void setListener(QueuePairListener next) {
        listener = next;
    }

    /** Sets what runs when the handshake is over, and what runs at the end, before the listener hears of it. */
    public void observe(Runnable established, Runnable closed) {
        onEstablished = established;
        teardown.addCleanUp(closed);
    }

    /** Starts towards the peer. {@link QueuePairListener#onOpen} or {@link QueuePairListener#onClosed} follows. */
    public void dial() {
        try {
            enlist();
            endpoint = route.resolve(pollerContext.eventChannel(route), id, options.connectTimeout(), options.path());
        } catch (RdmaException e) {
            context.abort(e);
        }
    }

    /**
     * Takes over the native endpoint of a request. {@link #open} or {@link #reject} follows; or, if any throws, an
     * abort.
     */
    public void adopt(long requested) {
        endpoint = requested;
        enlist();
        startDeadline();
        Errno.check(Natives.endpointAdopt(endpoint, pollerContext.eventChannel(route), id), "accept a connection");
    }

    /** Makes an endpoint that does not connect, on a device unless it picks one. If this throws, it has aborted. */
    public void create(String deviceName) {
        try {
            enlist();
            Event created = route.create(pollerContext.eventChannel(route), id);
            endpoint = created.endpoint();
            open(deviceName.isEmpty() ? created.device() : deviceName);
            context.onConnected();
        } catch (RdmaException e) {
            context.abort(e);
            throw e;
        }
    }

    private void enlist() {
        id = pollerContext.enlist(this);
    }

    /** Creates the queues. */
    public void open(String deviceName) {
        DeviceContext shared = pollerContext.device(route, deviceName);
        QueuePairGroup group = options.group();
        long receiveQueue = 0;
        if (group != null) {
            teardown.addCleanUp(() -> group.leave(context));
            receiveQueue = group.join(context, route, shared);
        }
        boolean forks = shared.domain().forksForKeys()
                && route.type() == QueuePairType.RELIABLE
                && receiveQueue == 0
                && !CapabilityFlags.has(pollerContext.deviceCapabilities().disabled(), CapabilityFlags.WINDOW);
        device = forks ? shared.fork() : shared;
        device.join(context);
        queues = new WorkQueues(
                context,
                pollerContext,
                endpoint,
                device,
                receiveQueue,
                options.depths().fittedTo(route.transport()));
        setup = Setup.OPEN;
    }

    /** The handshake is over. */
    public void onEstablished() {
        deadline.cancel();
        onEstablished.run();
    }

    /** Starts the connect timeout again. */
    public void startDeadline() {
        deadline.cancel();
        deadline = context.schedule(
                options.connectTimeout(),
                () -> context.abort(ChannelErrors.ofTimeout(
                        context.peer(), options.connectTimeout(), route.hintFor(context.peer()))));
    }

    public void connect(byte[] privateData) {
        beginHandshake();
        checkHandshake(Natives.endpointConnect(endpoint, privateData));
    }

    public void accept(byte[] privateData) {
        beginHandshake();
        checkHandshake(Natives.endpointAccept(endpoint, privateData));
    }

    /** It needs no queues. */
    public void reject(byte[] privateData) {
        if (setup != Setup.RESOLVING) {
            beginHandshake();
        }
        checkHandshake(Natives.endpointReject(endpoint, privateData));
        context.close("was rejected");
    }

    private void beginHandshake() {
        context.checkAlive();
        if (setup != Setup.OPEN) {
            throw new InvalidStateException("This endpoint has connected or answered already. Do that only once.");
        }
        setup = Setup.CONNECTING;
        // The receives must be on the device before the peer can send.
        listener.progress();
        poller.post();
    }

    private void checkHandshake(int error) {
        if (error < 0) {
            context.abort(NativeErrors.ofConnect(context.peer(), error));
        }
    }

    /** Returns whether a listener has accepted or rejected this. */
    public boolean wasAnswered() {
        return setup == Setup.CONNECTED || setup == Setup.REJECTED;
    }

    @Override
    public void onEvent(Event event) {
        if (!context.isUsable()) {
            return;
        }
        context.scheduleProgress();
        try {
            switch (event.kind()) {
                case RESOLVED -> {
                    open(event.device());
                    listener.onOpen();
                }
                case CONNECTED -> onConnected(event.data());
                case REJECTED -> onRejected(event.data());
                case PEER -> listener.onPeer(event.data());
                default -> drainThenAbort(failure(event.status(), ""));
            }
        } catch (Throwable e) {
            context.abortOn(e);
        }
    }

    private void onConnected(byte[] privateData) {
        if (setup == Setup.CONNECTING && context.isUsable()) {
            setup = Setup.CONNECTED;
            counters.opened++;
            teardown.addCleanUp(() -> counters.closed++);
            context.onConnected();
            listener.onConnected(privateData);
        }
    }

    private void onRejected(byte[] privateData) {
        if (setup == Setup.CONNECTED) {
            context.abort(failure(Errno.ECONNRESET, ""));
        } else {
            setup = Setup.REJECTED;
            context.abort(listener.onRejected(privateData));
        }
    }

    private RdmaException failure(int status, String details) {
        return context.wasConnected()
                ? NativeErrors.ofConnection(context.peer(), status, listener.checksOperations(), details)
                : NativeErrors.ofConnect(context.peer(), status);
    }

    @Override
    public void onCompletion(CompletionRecords records) {
        if (context.isStopping()) {
            return;
        }
        context.scheduleProgress();
        try {
            PostedWork work = queues().work(records.context());
            work.source = records.source();
            if (records.status() == 0) {
                onSucceeded(work, records);
            } else {
                onFailed(work, records);
            }
        } catch (Throwable e) {
            context.abortOn(e);
        }
    }

    private void onSucceeded(PostedWork work, CompletionRecords records) {
        activeIteration = poller.iteration();
        WorkQueues open = queues();
        if (work.share == PostedWork.Share.RECEIVES) {
            boolean shared = route.type() == QueuePairType.RECEIVE_QUEUE;
            QueuePair receiver =
                    shared && poller.handlers().find(work.source) instanceof QueuePair member ? member : this;
            if (receiver.setup == Setup.CONNECTING) {
                // An acceptor can get the first message before it hears that it is connected.
                receiver.onConnected(new byte[0]);
            }
            work.onReceived(records);
            if (work.operation == null) {
                open.vacate(work);
                listener.onReceived(work);
                open.recycle(work);
                return;
            }
        }
        open.complete(work);
    }

    private void onFailed(PostedWork work, CompletionRecords records) {
        // Receives that are flushed while connecting only echo the event that says why.
        if (!context.isUsable() || (!context.wasConnected() && records.status() == Errno.ECANCELED)) {
            return;
        }
        RdmaException error = failure(records.status(), records.deviceStatus() + listener.explain(records.status()));
        if ((records.flags() & CompletionRecords.REFUSED) == 0 && listener.survives(work.source, error)) {
            queues().fail(work, error);
            return;
        }
        if (work.operation != null) {
            work.operation.blame(error);
        }
        drainThenAbort(error);
    }

    private void drainThenAbort(RdmaException why) {
        activeIteration = poller.iteration();
        context.drainThenAbort(why);
    }

    @Override
    public void progress() {
        listener.progress();
    }

    @Override
    public boolean isDrained() {
        return poller.lastEmptyingIteration() > activeIteration
                || poller.iteration() - activeIteration >= MAX_DRAINING_ITERATIONS;
    }

    @Override
    public void tearDown() {
        teardown.proceed(id, endpoint);
    }

    private void endAll(boolean peerIsOut) {
        if (queues != null) {
            queues.close();
        }
        operations.endAll(peerIsOut);
        teardown.cleanUp();
        listener.onClosed(context.cause());
        if (device != null) {
            device.leave(context);
        }
    }

    @Override
    public void onHeapExhausted() {
        context.onHeapExhausted();
    }

    @Override
    public void onShutdown() {
        context.close("ended with its Rdma");
    }
}
