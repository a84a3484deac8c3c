package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A listener's limits on its clients, and on those of them that have not finished their handshake. Any thread. */
public final class ConnectionLimiter {
    private final Settings settings;
    private final Runnable onEmpty;
    private final LogThrottle log = new LogThrottle();

    /** The channels that are in their handshake. */
    private final Map<ChannelContext, Place> arriving = new HashMap<>();

    private int taken;
    private int handshakes;
    private boolean closed;

    /** One client's place, which its two channels share while it moves to a device. */
    private static final class Place {
        int channels;
        int arriving;
    }

    /** {@code onEmpty} runs on the poller of a last channel, as that ends. */
    public ConnectionLimiter(Settings settings, Runnable onEmpty) {
        this.settings = settings;
        this.onEmpty = onEmpty;
    }

    /** Returns what limits the listener's lines about single clients. */
    public LogThrottle log() {
        return log;
    }

    /** Returns null; or why there is no room, in words that fit the private data of a reject. */
    public synchronized @Nullable String take(TransportEndpoint endpoint) {
        String why = closed
                ? "It is shutting down."
                : taken >= settings.maxConnections()
                        ? "It has " + taken + " connections. Try later, or raise its maxConnections."
                        : handshakes >= settings.maxHandshakes()
                                ? handshakes + " clients are connecting to it. Try later, or raise its maxHandshakes."
                                : null;
        if (why == null) {
            join(endpoint, new Place());
        } else {
            endpoint.counters().countRefusal(Counters.Refusal.LIMIT);
        }
        return why;
    }

    /** Like {@link #take}, for a client that has a place by the socket that it is moving from. */
    public synchronized @Nullable String share(TransportEndpoint endpoint, ChannelContext socket) {
        Place place = arriving.get(socket);
        if (closed || place == null) {
            return "It has given up on this client.";
        }
        join(endpoint, place);
        return null;
    }

    private void join(TransportEndpoint endpoint, Place place) {
        ChannelContext channel = endpoint.context();
        endpoint.whenEstablished(() -> onEstablished(channel));
        endpoint.whenClosed(() -> leave(channel, place));
        taken += place.channels++ == 0 ? 1 : 0;
        arriving.put(channel, place);
        handshakes += place.arriving++ == 0 ? 1 : 0;
    }

    private synchronized void onEstablished(ChannelContext channel) {
        Place place = arriving.remove(channel);
        handshakes -= place != null && --place.arriving == 0 ? 1 : 0;
    }

    private void leave(ChannelContext channel, Place place) {
        synchronized (this) {
            onEstablished(channel);
            taken -= --place.channels == 0 ? 1 : 0;
        }
        if (isEmpty()) {
            onEmpty.run();
        }
    }

    /** Returns whether no client has a channel, in its handshake or beyond. */
    public synchronized boolean isEmpty() {
        return taken == 0;
    }

    private synchronized boolean isArriving(ChannelContext channel) {
        return arriving.containsKey(channel);
    }

    /** Refuses new channels, and ends the handshakes under way. */
    public void close() {
        List<ChannelContext> unfinished;
        synchronized (this) {
            closed = true;
            unfinished = List.copyOf(arriving.keySet());
        }
        unfinished.forEach(channel -> channel.execute(() -> {
            if (isArriving(channel)) {
                channel.close("ended with its listener");
            }
        }));
    }
}
