package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.TransportLoader;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.queuepair.NetworkPath;
import io.reactorrdma.internal.transport.queuepair.OutageTracker;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import io.reactorrdma.internal.transport.queuepair.ResolvedAddress;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/** One native listener. It lives on one poller, and deals its requests out to all. */
public final class Acceptor implements IoHandler {
    private static final Logger LOG = Loggers.getLogger(Acceptor.class);

    private final Supplier<PollerContext> pollers;
    private final PollerContext home;
    private final ResolvedAddress route;
    private final Consumer<Request> onRequest;
    private final Consumer<Acceptor> onClosed;
    private final LogThrottle warnings = new LogThrottle();
    private final long id;
    private final Address address;
    private final NetworkPath path;
    private long listener;
    private OutageTracker.@Nullable Outage outage;
    private boolean closed;

    /** A peer that wants to connect. Whoever gets it must adopt it. */
    public static final class Request {
        private final PollerContext pollerContext;
        private final ResolvedAddress route;
        private final Event event;

        private Request(PollerContext pollerContext, ResolvedAddress route, Event event) {
            this.pollerContext = pollerContext;
            this.route = route;
            this.event = event;
        }

        /**
         * Returns a queue pair that has its queues. If this throws, the request is turned away; past a limit of the
         * listener, with what {@code refusal} makes of the reason.
         */
        public QueuePair adopt(QueuePairOptions options, ConnectionLimiter limiter, Function<String, byte[]> refusal) {
            QueuePair queuePair = new QueuePair(pollerContext, route, peer(), options);
            ChannelContext context = queuePair.context();
            try {
                queuePair.adopt(event.endpoint());
                String full = limiter.take(context);
                if (full != null) {
                    queuePair.counters().countRefusal(Counters.Refusal.LIMIT);
                    queuePair.reject(refusal.apply(full));
                    throw new LimitException(full);
                }
                queuePair.observe(() -> limiter.onEstablished(context), () -> limiter.leave(context));
                queuePair.open(event.device());
                return queuePair;
            } catch (RdmaException e) {
                context.abort(e);
                throw e;
            }
        }

        public PollerContext pollerContext() {
            return pollerContext;
        }

        private Address peer() {
            return Addresses.isShm(route.address())
                    ? Address.parse("shm://" + event.host())
                    : route.at(event.host(), event.port());
        }

        public byte[] privateData() {
            return event.data();
        }
    }

    /** Tries to listen; {@link #error} tells. Both callbacks run on a poller. */
    Acceptor(
            Supplier<PollerContext> pollers,
            PollerContext home,
            ResolvedAddress route,
            NetworkPath path,
            Consumer<Request> onRequest,
            Consumer<Acceptor> onClosed) {
        this.pollers = pollers;
        this.home = home;
        this.path = path;
        this.route = route;
        this.onRequest = onRequest;
        this.onClosed = onClosed;
        long eventChannel = home.eventChannel(route);
        id = home.enlist(this);
        listener = route.listen(eventChannel, id, path);
        if (listener < 0) {
            home.poller().handlers().remove(id);
        }
        address = listener < 0 ? route.address() : route.at(route.address().host(), Natives.listenerPort(listener));
    }

    /** Returns why it does not listen, or 0. */
    int error() {
        return (int) Math.min(listener, 0);
    }

    /** Returns the address, with the port that was picked. */
    Address address() {
        return address;
    }

    @Override
    public void onEvent(Event event) {
        if (event.kind() != Event.Kind.REQUEST) {
            onStopped(Errno.describe(event.status()));
            return;
        }
        Request request = new Request(pollers.get(), route, event);
        if (!request.pollerContext.poller().execute(() -> hand(request))) {
            Natives.endpointClose(event.endpoint());
        }
    }

    private void onStopped(String cause) {
        if (route.transport() != Transport.VERBS) {
            LOG.error("The listener on {} has stopped: {}", address, cause);
            close();
        } else if (listener > 0) {
            closeNative();
            // Asking for the transport has it look for devices.
            outage = home.beginOutage(
                    "The listener on " + address,
                    cause,
                    () -> TransportLoader.table(Transport.VERBS),
                    this::listenAgain);
        }
    }

    private boolean listenAgain() {
        listener = route.onPort(address.port()).listen(home.eventChannel(route), id, path);
        return listener > 0;
    }

    private void closeNative() {
        if (listener > 0) {
            Natives.listenerClose(listener);
            listener = 0;
        }
    }

    private void hand(Request request) {
        try {
            onRequest.accept(request);
        } catch (RdmaException e) {
            warnings.log(
                    LOG::warn,
                    "Cannot accept a connection on " + address + " from " + request.peer() + ": " + e.getMessage());
        }
    }

    @Override
    public void onShutdown() {
        close();
    }

    void close() {
        if (!closed) {
            closed = true;
            closeNative();
            if (outage != null) {
                outage.end();
            }
            home.poller().handlers().remove(id);
            onClosed.accept(this);
        }
    }
}
