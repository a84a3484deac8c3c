package io.reactorrdma.internal.link;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.Transports;
import io.reactorrdma.internal.poller.Handler;
import io.reactorrdma.internal.poller.LogThrottle;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/** One native listener. It lives on one poller, and deals its requests out to all. */
public final class Acceptor implements Handler {
    private static final Logger LOG = Loggers.getLogger(Acceptor.class);

    private final Supplier<Station> stations;
    private final Station home;
    private final Route route;
    private final Consumer<Request> onRequest;
    private final Consumer<Acceptor> onClosed;
    private final LogThrottle warnings = new LogThrottle();
    private final long id;
    private final Address address;
    private final NetworkPath path;
    private long listener;
    private Outages.@Nullable Outage outage;
    private boolean closed;

    /** A peer that wants to connect. Whoever gets it must adopt it. */
    public static final class Request {
        private final Station station;
        private final Route route;
        private final Event event;

        private Request(Station station, Route route, Event event) {
            this.station = station;
            this.route = route;
            this.event = event;
        }

        /**
         * Returns a link that has its queues. If this throws, the request is turned away; past a limit of the listener,
         * with what {@code refusal} makes of the reason.
         */
        public Link adopt(Settings settings, Queues.Depths depths, Seats seats, Function<String, byte[]> refusal) {
            Link link = new Link(station, route, peer(), settings, depths);
            link.adopt(event, seats, refusal);
            return link;
        }

        private Address peer() {
            return Route.isBuiltIn(route.address())
                    ? Address.parse("shm://" + event.host())
                    : route.at(event.host(), event.port());
        }

        public byte[] privateData() {
            return event.data();
        }
    }

    /** Tries to listen; {@link #error} tells. Both callbacks run on a poller. */
    Acceptor(
            Supplier<Station> stations,
            Station home,
            Route route,
            NetworkPath path,
            Consumer<Request> onRequest,
            Consumer<Acceptor> onClosed) {
        this.stations = stations;
        this.home = home;
        this.path = path;
        this.route = route;
        this.onRequest = onRequest;
        this.onClosed = onClosed;
        long channel = home.channel(route);
        id = home.enlist(this);
        listener = route.listen(channel, id, path);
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
        Request request = new Request(stations.get(), route, event);
        if (!request.station.poller().execute(() -> hand(request))) {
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
            outage = home.outages()
                    .begin(
                            "The listener on " + address,
                            cause,
                            home,
                            () -> Transports.table(Transport.VERBS),
                            this::listenAgain);
        }
    }

    private boolean listenAgain() {
        listener = route.onPort(address.port()).listen(home.channel(route), id, path);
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
