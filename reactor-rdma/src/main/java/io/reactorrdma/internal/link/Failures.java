package io.reactorrdma.internal.link;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.poller.Guard;
import java.time.Duration;

/** Builds the exceptions for what the natives report about connections. */
final class Failures {
    private static final String NO_ROOM = "This host is out of memory, of locked memory (raise ulimit -l), or of the"
            + " device's queue pairs (close some connections).";

    private Failures() {}

    static RdmaException ofBind(Address address, long error) {
        String remedy =
                switch ((int) error) {
                    case Errno.EADDRINUSE ->
                        "Stop the other listener, or choose another address."
                                + (address.scheme().equals("verbs") ? " On iWARP, a TCP listener counts too." : "");
                    case Errno.ENODEV, Errno.EADDRNOTAVAIL ->
                        "Give an IP address of "
                                + (address.provider().isEmpty() ? "one of this host's RDMA devices." : "this host.");
                    case Errno.EACCES -> "A port below 1024 needs privileges; choose a higher one.";
                    default -> commonRemedy(error);
                };
        return new ConnectFailedException("Cannot listen on " + address + ": " + Errno.describe(error) + ". " + remedy);
    }

    static RdmaException ofConnect(Address address, long error) {
        String remedy =
                switch ((int) error) {
                    case Errno.ECONNREFUSED ->
                        "Check that a server listens there" + (Route.isBuiltIn(address) ? ", as the same user." : ".");
                    case Errno.ECONNRESET, Errno.ECANCELED -> "The peer went away while connecting; see its log.";
                    case Errno.EPROTO ->
                        "The peer speaks another protocol; check the address"
                                + (address.provider().isEmpty() ? "." : ", and that both ends name the same provider.");
                    case Errno.EPERM -> "The listener belongs to another user, and shm joins only processes of one.";
                    case Errno.EAGAIN -> "The listener has too many clients waiting; try again.";
                    case Errno.ENODEV, Errno.EADDRNOTAVAIL ->
                        address.provider().isEmpty()
                                ? "No RDMA device of this host has a route there."
                                : commonRemedy(error);
                    default -> commonRemedy(error);
                };
        return new ConnectFailedException(
                "Cannot connect to " + address + ": " + Errno.describe(error) + ". " + remedy);
    }

    static RdmaException ofProvider(Address address) {
        return new UnsupportedException("Cannot use " + address + ": libfabric has no provider \"" + address.provider()
                + (address.domain().isEmpty() ? "" : "\" with a domain \"" + address.domain())
                + "\" that serves this address. Rdma.info() and the info tool list those that it has; also see that"
                + " FI_PROVIDER does not hide it.");
    }

    static RdmaException ofKind(Address address, Kind kind) {
        return new UnsupportedException(
                kind == Kind.XRC
                        ? "XRC needs a verbs device that has it, and " + address + " has none. Leave out xrc()."
                        : address.scheme()
                                + " cannot tell whose message a shared receive has got. Share only COMPLETIONS there.");
    }

    static RdmaException ofTimeout(Address address, Duration timeout, String details) {
        return new RdmaTimeoutException(
                "Connecting to " + address + " took more than " + timeout.toMillis()
                        + " ms. Check the peer and the address, or raise connectTimeout." + details,
                RdmaException.Outcome.NOT_PERFORMED);
    }

    private static String commonRemedy(long error) {
        return switch ((int) error) {
            case Errno.EMFILE, Errno.ENFILE -> "Raise the limit on open files (ulimit -n).";
            case Errno.ENOMEM -> NO_ROOM;
            default -> "Check the address, and that the network reaches it.";
        };
    }

    /** For a connection that was up, and the status of the event or the completion that ended it. */
    static RdmaException ofConnection(Address peer, int status, boolean operationsChecked, String details) {
        // The kernel frees the windows of a process that has died before its queue pairs.
        if (operationsChecked && (status == Errno.EACCES || status == Errno.EINVAL)) {
            return ended(
                    peer, "was cut: the peer refused a valid operation, as it does when its process has died", details);
        }
        if (operationsChecked && status == Errno.EMSGSIZE) {
            return new ProtocolViolationException("a transfer is longer than the receive that it had credit for");
        }
        return switch (status) {
            case Errno.EPROTO -> ofCorruptTransport();
            case Errno.EACCES, Errno.EINVAL ->
                new AccessException(
                        peer + " refused an operation, which ends the endpoint. Check its key, address, length, rights"
                                + " and alignment; for a send, the length of the peer's receive." + details,
                        RdmaException.Outcome.UNKNOWN);
            case Errno.EMSGSIZE ->
                new LimitException(
                        "A message from " + peer + " is longer than the receive posted for it, which ends the"
                                + " endpoint. Post longer receives." + details,
                        RdmaException.Outcome.UNKNOWN);
            case Errno.ECONNRESET, Errno.ECANCELED -> ended(peer, "was cut: the peer aborted it or is gone", details);
            case Errno.ENODEV -> ended(peer, "was cut: its device was removed or reset", details);
            case Errno.ENOMEM ->
                new LimitException(
                        "The connection to " + peer + " failed. " + NO_ROOM + details, RdmaException.Outcome.UNKNOWN);
            case Errno.ETIMEDOUT -> ended(peer, "was cut: the peer's device stopped answering", details);
            default -> ended(peer, "failed: " + Errno.describe(status), details);
        };
    }

    /** For whatever a job off the poller throws, because somebody waits for it. */
    static RdmaException ofWorker(Throwable thrown) {
        return thrown instanceof RdmaException known
                ? known
                : new UnsupportedException("Cannot go on: " + thrown, thrown);
    }

    /** For whatever a link's handler throws. */
    static RdmaException ofThrown(Address peer, Throwable thrown) {
        if (thrown instanceof RdmaException known) {
            return known;
        }
        Guard.report(thrown);
        return new ConnectionClosedException(
                "The connection to " + peer + " failed: " + thrown, RdmaException.Outcome.UNKNOWN, thrown);
    }

    static ConnectionClosedException ended(Address peer, String how) {
        return ended(peer, how, "");
    }

    private static ConnectionClosedException ended(Address peer, String how, String details) {
        return new ConnectionClosedException(
                "The connection to " + peer + " " + how + ". Connect again to go on." + details,
                RdmaException.Outcome.UNKNOWN,
                null);
    }

    static RdmaException ofOperation(RdmaException end, RdmaException.Outcome outcome) {
        return new ConnectionClosedException(String.valueOf(end.getMessage()), outcome, end);
    }

    static RdmaException ofFullHeap() {
        return new ConnectionClosedException(
                "The connection was aborted because this process ran out of heap. Connect again to go on.",
                RdmaException.Outcome.UNKNOWN,
                null);
    }

    static RdmaException ofCorruptTransport() {
        return new ProtocolViolationException("the transport's own records are corrupt");
    }
}
