package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.TransportLoader;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.NativeErrors;
import io.reactorrdma.internal.transport.queuepair.NetworkPath;
import io.reactorrdma.internal.transport.queuepair.OutageTracker;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.ResolvedAddress;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;
import reactor.util.context.Context;

/** One native listener. */
final class QueuePairAcceptor implements Acceptor, IoHandler {
    private static final Logger LOG = Loggers.getLogger(Acceptor.class);

    private final Context context;
    private final PollerContext home;
    private final ResolvedAddress route;
    private final NetworkPath path;
    private final long id;
    private final Address address;
    private long listener;
    private OutageTracker.@Nullable Outage outage;
    private boolean closed;

    /** Tries to listen; {@link #failure} tells. */
    QueuePairAcceptor(Context context, ResolvedAddress route) {
        this.context = context;
        this.route = route;
        home = context.home();
        path = context.settings().path();
        long eventChannel = home.eventChannel(route);
        id = home.poller().enlist(this);
        listener = route.listen(eventChannel, id, path);
        if (listener < 0) {
            home.poller().handlers().remove(id);
        }
        address = listener < 0 ? route.address() : route.at(route.address().host(), Natives.listenerPort(listener));
    }

    @Override
    public @Nullable RdmaException failure() {
        return listener < 0 ? NativeErrors.ofBind(address, listener) : null;
    }

    @Override
    public boolean isPortTaken() {
        return listener == Errno.EADDRINUSE;
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public void onEvent(Event event) {
        if (event.kind() != Event.Kind.REQUEST) {
            onStopped(Errno.describe(event.status()));
            return;
        }
        Address peer = Addresses.isShm(address)
                ? Address.parse("shm://" + event.host())
                : route.at(event.host(), event.port());
        context.onRequest()
                .accept(new Arrival(
                        route.transport(),
                        peer,
                        "",
                        event.data(),
                        (pollerContext, options) -> {
                            QueuePair queuePair = new QueuePair(pollerContext, route, peer, options);
                            queuePair.adopt(event);
                            return queuePair;
                        },
                        () -> Natives.endpointClose(event.endpoint())));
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

    @Override
    public void onShutdown() {
        close();
    }

    @Override
    public void close() {
        if (!closed) {
            closed = true;
            closeNative();
            if (outage != null) {
                outage.end();
            }
            home.poller().handlers().remove(id);
            context.onClosed().accept(this);
        }
    }
}
