package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.transport.ChannelContext;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A listener's limits on its channels, and on those of them that have not finished their handshake. Any thread. */
public final class ConnectionLimiter {
    private final Settings settings;
    private final Set<ChannelContext> arriving = new HashSet<>();
    private final LogThrottle log = new LogThrottle();
    private int taken;
    private boolean closed;

    public ConnectionLimiter(Settings settings) {
        this.settings = settings;
    }

    /** Returns what limits the listener's lines about single clients. */
    public LogThrottle log() {
        return log;
    }

    /** Returns null; or why there is no room, in words that fit the private data of a reject. */
    synchronized @Nullable String take(ChannelContext channel) {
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
        arriving.add(channel);
        return null;
    }

    synchronized void onEstablished(ChannelContext channel) {
        arriving.remove(channel);
    }

    synchronized void leave(ChannelContext channel) {
        arriving.remove(channel);
        taken--;
    }

    private synchronized boolean isArriving(ChannelContext channel) {
        return arriving.contains(channel);
    }

    /** Refuses new channels, and ends the handshakes under way. */
    public void close() {
        List<ChannelContext> unfinished;
        synchronized (this) {
            closed = true;
            unfinished = List.copyOf(arriving);
        }
        unfinished.forEach(channel -> channel.execute(() -> {
            if (isArriving(channel)) {
                channel.close("ended with its listener");
            }
        }));
    }
}
