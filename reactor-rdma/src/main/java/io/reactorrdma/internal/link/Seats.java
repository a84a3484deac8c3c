package io.reactorrdma.internal.link;

import io.reactorrdma.internal.poller.LogThrottle;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A listener's limits on its links, and on those of them that have not finished their handshake. Any thread. */
public final class Seats {
    private final Settings settings;
    private final Set<Link> arriving = new HashSet<>();
    private final LogThrottle log = new LogThrottle();
    private int taken;
    private boolean closed;

    public Seats(Settings settings) {
        this.settings = settings;
    }

    /** Returns what limits the listener's lines about single clients. */
    public LogThrottle log() {
        return log;
    }

    /** Returns null; or why there is no seat, in words that fit the private data of a reject. */
    synchronized @Nullable String take(Link link) {
        if (closed) {
            return "It is shutting down.";
        }
        if (taken >= settings.maxConnections()) {
            return "It has " + taken + " connections. Try later, or raise its maxConnections.";
        }
        if (arriving.size() >= settings.maxHandshakes()) {
            return arriving.size() + " clients are connecting to it. Try later, or raise its maxHandshakes.";
        }
        taken++;
        arriving.add(link);
        return null;
    }

    synchronized void onEstablished(Link link) {
        arriving.remove(link);
    }

    synchronized void leave(Link link) {
        arriving.remove(link);
        taken--;
    }

    private synchronized boolean isArriving(Link link) {
        return arriving.contains(link);
    }

    /** Refuses new links, and ends the handshakes under way. */
    public void close() {
        List<Link> unfinished;
        synchronized (this) {
            closed = true;
            unfinished = List.copyOf(arriving);
        }
        unfinished.forEach(link -> link.poller().execute(() -> {
            if (isArriving(link)) {
                link.close("ended with its listener");
            }
        }));
    }
}
