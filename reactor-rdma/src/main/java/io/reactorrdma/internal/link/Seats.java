package io.reactorrdma.internal.link;

import io.reactorrdma.error.LimitException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A listener's limits on its links, and on those of them that have not finished their handshake. Any thread. */
public final class Seats {
    private final Settings settings;
    private final Set<Link> arriving = new HashSet<>();
    private int taken;
    private boolean closed;

    public Seats(Settings settings) {
        this.settings = settings;
    }

    /** Throws a reason that fits the private data of a reject. */
    synchronized void take(Link link) {
        if (closed) {
            throw new LimitException("It is shutting down.");
        }
        if (taken >= settings.maxConnections()) {
            throw new LimitException("It has " + taken + " connections. Try later, or raise its maxConnections.");
        }
        if (arriving.size() >= settings.maxHandshakes()) {
            throw new LimitException(
                    arriving.size() + " clients are connecting to it. Try later, or raise its maxHandshakes.");
        }
        taken++;
        arriving.add(link);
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
