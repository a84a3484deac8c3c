package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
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

    public static ConnectionClosedException cut(Address peer, String details) {
        return ended(peer, "was cut: the peer aborted it or is gone", details);
    }

    /** For an operation that the peer's transport has refused, and that we had {@code checked} or had not. */
    public static RdmaException refused(Address peer, boolean checked, String details) {
        // The kernel frees the windows of a process that has died before its queue pairs.
        return checked
                ? ended(
                        peer,
                        "was cut: the peer refused a valid operation, as it does when its process has died",
                        details)
                : new AccessException(
                        peer + " refused an operation, which ends the endpoint. Check its key, address, length, rights"
                                + " and alignment; for a send, the length of the peer's receive." + details,
                        RdmaException.Outcome.UNKNOWN);
    }

    public static RdmaException ofShortReceive(Address peer, String details) {
        return new LimitException(
                "A message from " + peer + " is longer than the receive posted for it, which ends the"
                        + " endpoint. Post longer receives." + details,
                RdmaException.Outcome.UNKNOWN);
    }

    /** Returns a peer's words so that they can stand in a message or a log line. */
    public static String printable(String text) {
        return text.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?");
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
