package io.reactorrdma.internal.transport.queuepair;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.Immediates;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.shm.ShmChannel;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * One native endpoint, from dialling or adopting to its teardown. It turns events and completions into calls. Poller
 * only.
 */
public final class QueuePair extends TransportEndpoint implements SharedReceiveQueue.Member {
    /** Enough to empty the deepest completion queue. */
    private static final int MAX_DRAINING_ITERATIONS = 4096;

    private final PollerContext pollerContext;
    private final Poller poller;
    private final ResolvedAddress route;
    private final QueuePairOptions options;

    private final QueuePairTeardown teardown;

    private long id;
    private long endpoint;
    private String deviceName = "";
    private @Nullable DeviceContext device;
    private @Nullable WorkQueues queues;
    private @Nullable ReceiveSharing sharing;
    private @Nullable SharedReceiveQueue sharedReceives;

    /** The poller's iteration in which this last had a completion or an event. */
    private long activeIteration;

    public QueuePair(PollerContext pollerContext, ResolvedAddress route, Address peer, QueuePairOptions options) {
        super(
                pollerContext.poller(),
                route.transport(),
                peer,
                pollerContext.counters(route.transport()),
                options.connectTimeout(),
                options.maxPendingOperations());
        this.pollerContext = pollerContext;
        this.route = route;
        this.options = options;
        poller = pollerContext.poller();
        teardown = new QueuePairTeardown(poller, this::free);
    }

    public WorkQueues queues() {
        return requireNonNull(queues);
    }

    @Override
    public void dial() {
        try {
            enlist();
            endpoint = route.resolve(pollerContext.eventChannel(route), id, options.connectTimeout(), options.path());
        } catch (RdmaException e) {
            context.abort(e);
        }
    }

    /** Takes over the native endpoint of a request. If this throws, it has aborted. */
    public void adopt(Event request) {
        endpoint = request.endpoint();
        deviceName = request.device();
        try {
            enlist();
            startDeadline();
            Errno.check(Natives.endpointAdopt(endpoint, pollerContext.eventChannel(route), id), "accept a connection");
        } catch (RdmaException e) {
            context.abort(e);
            throw e;
        }
    }

    /** Makes an endpoint that does not connect, on a device unless it picks one. If this throws, it has aborted. */
    public void create(String wanted) {
        try {
            enlist();
            Event created = route.create(pollerContext.eventChannel(route), id);
            endpoint = created.endpoint();
            deviceName = wanted.isEmpty() ? created.device() : wanted;
            open();
            context.onConnected();
        } catch (RdmaException e) {
            context.abort(e);
            throw e;
        }
    }

    private void enlist() {
        id = poller.enlist(this);
    }

    @Override
    public void open() {
        DeviceContext shared = pollerContext.device(route, deviceName);
        QueuePairGroup group = options.group();
        long receiveQueue = 0;
        if (group != null) {
            group.join(this);
            receiveQueue = group.receiveQueueFor(context, route, shared);
        }
        boolean forks = shared.domain().forksForKeys()
                && route.type() == QueuePairType.RELIABLE
                && receiveQueue == 0
                && !CapabilityFlags.has(pollerContext.deviceCapabilities().disabled(), CapabilityFlags.WINDOW);
        device = forks ? shared.fork() : shared;
        device.join(context);
        if (options.depths().packets() > 0
                && !device.domain().isFork()
                && device.domain().sharesReceives()) {
            sharing = pollerContext.sharingOn(device);
            sharedReceives = sharing.join(context, route, pollerContext.eventChannel(route));
            receiveQueue = sharedReceives == null ? 0 : sharedReceives.endpoint();
        }
        queues = new WorkQueues(
                context,
                pollerContext,
                endpoint,
                device,
                receiveQueue,
                options.depths().fittedTo(route.transport()));
        setup = Setup.OPEN;
        deviceName = "";
    }

    @Override
    public Channel openChannel() {
        Executor worker = pollerContext.memoryManager().worker();
        MessageChannel messages;
        Immediates immediates;
        if (route.transport() == Transport.SHM) {
            ShmChannel rings = new ShmChannel(this, poller.rings(), endpoint, queues()::operationsInFlight);
            messages = rings;
            immediates = rings;
        } else {
            QueuePairChannel sends = new QueuePairChannel(this, queues(), poller, sharedReceives);
            messages = sends;
            immediates = sends;
        }
        return new Channel(
                context,
                operations,
                messages,
                new QueuePairRemoteMemory(context, queues(), worker, immediates),
                counters);
    }

    @Override
    protected String hintForTimeout() {
        return route.hintFor(context.peer());
    }

    @Override
    protected void sendConnect(byte[] privateData) {
        poller.natives().post();
        checkHandshake(Natives.endpointConnect(endpoint, privateData));
    }

    @Override
    protected void sendAccept(byte[] privateData) {
        poller.natives().post();
        checkHandshake(Natives.endpointAccept(endpoint, privateData));
    }

    @Override
    protected void sendReject(byte[] privateData) {
        poller.natives().post();
        checkHandshake(Natives.endpointReject(endpoint, privateData));
    }

    private void checkHandshake(int error) {
        if (error < 0) {
            context.abort(connectFailure(error));
        }
    }

    private RdmaException connectFailure(int error) {
        localPortWasTaken = error == Errno.EADDRINUSE;
        return NativeErrors.ofConnect(context.peer(), error);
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
                    deviceName = event.device();
                    open();
                    listener.onOpen();
                }
                case CONNECTED -> onConnected(event.data());
                case REJECTED -> onRejected(event.data());
                case PEER -> listener.onPeer(event.data());
                case DOORBELL -> listener.onDoorbell();
                default -> drainThenAbort(failure(event.status(), ""));
            }
        } catch (Throwable e) {
            context.abortOn(e);
        }
    }

    private RdmaException failure(int status, String details) {
        return context.wasConnected()
                ? NativeErrors.ofConnection(context.peer(), status, listener.checksOperations(), details)
                : connectFailure(status);
    }

    @Override
    public void onCompletion(CompletionRecords records) {
        if (!context.isStopping()) {
            onCompletion(queues().work(records.context()), records);
        }
    }

    @Override
    public void onCompletion(PostedWork work, CompletionRecords records) {
        if (context.isStopping()) {
            return;
        }
        context.scheduleProgress();
        try {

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
        activeIteration = poller.natives().iteration();
        WorkQueues open = queues();
        if (work.verb() == Verb.RECEIVE) {
            boolean shared = route.type() == QueuePairType.RECEIVE_QUEUE;
            QueuePair receiver =
                    shared && poller.handlers().find(work.source) instanceof QueuePair member ? member : this;
            if (receiver.setup == Setup.CONNECTING) {
                // An acceptor can get the first message before it hears that it is connected.
                receiver.onConnected(new byte[0]);
            }
            work.onReceived(records);
            if (work.share == PostedWork.Share.SHARED_RECEIVES) {
                listener.onReceived(work);
                return;
            }
            if (work.operation == null) {
                open.vacate(work);
                listener.onReceived(work);
                open.recycle(work);
                return;
            }
        }
        listener.onWorkCompleted();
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
        activeIteration = poller.natives().iteration();
        context.drainThenAbort(why);
    }

    @Override
    public void progress() {
        listener.progress();
    }

    @Override
    public boolean isDrained() {
        return (listener.isDrained() && poller.natives().lastEmptyingIteration() > activeIteration)
                || poller.natives().iteration() - activeIteration >= MAX_DRAINING_ITERATIONS;
    }

    @Override
    public void tearDown() {
        teardown.proceed(id, endpoint);
    }

    private void free(boolean peerIsOut) {
        if (queues != null) {
            queues.close();
        }
        endAll(peerIsOut);
        if (sharing != null) {
            sharing.leave(context);
        }
        if (device != null) {
            device.leave(context);
        }
    }
}
