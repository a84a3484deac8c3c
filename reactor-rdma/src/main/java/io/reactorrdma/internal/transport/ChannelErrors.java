package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.loop.SafeRunner;
import java.time.Duration;

/** The failures that any transport's channel can end with. */
public final class ChannelErrors {
    private ChannelErrors() {}

    /** {@code how} completes the sentence "The connection to the peer ...". */
    public static ConnectionClosedException ended(Address peer, String how) {
        return ended(peer, how, "");
    }

    public static ConnectionClosedException ended(Address peer, String how, String details) {
        return new ConnectionClosedException(
                "The connection to " + peer + " " + how + ". Connect again to go on." + details,
                RdmaException.Outcome.UNKNOWN,
                null);
    }

    public static RdmaException ofTimeout(Address address, Duration timeout, String details) {
        return new RdmaTimeoutException(
                "Connecting to " + address + " took more than " + timeout.toMillis()
                        + " ms. Check the peer and the address, or raise connectTimeout." + details,
                RdmaException.Outcome.NOT_PERFORMED);
    }

    /** For whatever a job off the event loop throws, because somebody waits for it. */
    public static RdmaException ofWorker(Throwable thrown) {
        return thrown instanceof RdmaException known
                ? known
                : new UnsupportedException("Cannot go on: " + thrown, thrown);
    }

    /** For whatever is thrown in the middle of a channel's work. */
    static RdmaException ofThrown(Address peer, Throwable thrown) {
        if (thrown instanceof RdmaException known) {
            return known;
        }
        SafeRunner.report(thrown);
        return new ConnectionClosedException(
                "The connection to " + peer + " failed: " + thrown, RdmaException.Outcome.UNKNOWN, thrown);
    }

    static RdmaException ofFullHeap() {
        return new ConnectionClosedException(
                "The connection was aborted because this process ran out of heap. Connect again to go on.",
                RdmaException.Outcome.UNKNOWN,
                null);
    }
}
