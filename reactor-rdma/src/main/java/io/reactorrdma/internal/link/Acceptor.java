package io.reactorrdma.internal.link;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.poller.Handler;
import java.util.function.Consumer;
import reactor.util.Logger;
import reactor.util.Loggers;

/** A native listener. It lives on one poller, and deals its requests out to all. */
public final class Acceptor implements Handler {
    private static final Logger LOG = Loggers.getLogger(Acceptor.class);

    private final Stations stations;
    private final Station home;
    private final Route route;
    private final Consumer<Request> onRequest;
    private final Runnable onClosed;
    private final long id;
    private final long listener;
    private final Address address;
    private boolean closed;

    /** A peer that wants to connect. Whoever gets it must have a link on {@link #station()} adopt it. */
    public static final class Request {
        private final Station station;
        private final Route route;
        private final Event event;

        private Request(Station station, Route route, Event event) {
            this.station = station;
            this.route = route;
            this.event = event;
        }

        public Station station() {
            return station;
        }

        public Address peer() {
            return route.at(event.host(), event.port());
        }

        public byte[] privateData() {
            return event.data();
        }

        Route route() {
            return route;
        }

        Event event() {
            return event;
        }
    }

    /** What a listener calls back. */
    public interface Owner {
        /** On the listener's poller. */
        void onBound(Acceptor acceptor);

        /** Instead of {@link #onBound}; on any thread. */
        void onFailed(RdmaException error);

        /** On the poller of the request's station. */
        void onRequest(Request request);

        /** On the listener's poller, when the address is free again. */
        void onClosed();
    }

    private Acceptor(Stations stations, Station home, Route route, Owner owner) {
        this.stations = stations;
        this.home = home;
        this.route = route;
        onRequest = owner::onRequest;
        onClosed = owner::onClosed;
        long channel = home.channel(route);
        id = home.enlist(this);
        listener =
                Natives.listenerOpen(channel, route.hostBytes(), route.address().port(), id);
        if (listener < 0) {
            home.poller().handlers().remove(id);
            throw Failures.ofBind(route.address(), listener);
        }
        address = route.at(route.address().host(), Natives.listenerPort(listener));
    }

    /** Starts to listen, on the poller of {@code home}. Any thread. */
    public static void bind(Stations stations, Station home, Address address, Owner owner) {
        Route.find(home, address, route -> owner.onBound(new Acceptor(stations, home, route, owner)), owner::onFailed);
    }

    /** Returns the address, with the port that was picked. */
    public Address address() {
        return address;
    }

    @Override
    public void onEvent(Event event) {
        if (event.kind() != Event.Kind.REQUEST) {
            LOG.error("The listener on {} has stopped: {}", address, Errno.describe(event.status()));
            closeNow();
            return;
        }
        Request request = new Request(stations.next(), route, event);
        if (!request.station.poller().execute(() -> hand(request))) {
            Natives.endpointClose(event.endpoint());
        }
    }

    private void hand(Request request) {
        try {
            onRequest.accept(request);
        } catch (RdmaException e) {
            LOG.warn("Cannot accept a connection on {}: {}", address, e.getMessage());
        }
    }

    /** Stops accepting. Any thread. */
    public void close() {
        home.poller().execute(this::closeNow);
    }

    @Override
    public void onShutdown() {
        closeNow();
    }

    private void closeNow() {
        if (!closed) {
            closed = true;
            Natives.listenerClose(listener);
            home.poller().handlers().remove(id);
            onClosed.run();
        }
    }
}
