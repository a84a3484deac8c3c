package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.ChannelErrors;

/** Builds the exceptions for what the natives report about connections. */
public final class NativeErrors {
    private static final String NO_ROOM = "This host is out of memory, of locked memory (raise ulimit -l), or of the"
            + " device's queue pairs (close some connections).";

    private NativeErrors() {}

    public static RdmaException ofBind(Address address, long error) {
        String remedy =
                switch ((int) error) {
                    case Errno.EADDRINUSE ->
                        "Stop the other listener, or choose another address."
                                + (isVerbs(address) ? " On iWARP, a TCP listener counts too." : "");
                    case Errno.ENODEV, Errno.EADDRNOTAVAIL ->
                        "Give an IP address of "
                                + (isVerbs(address) ? "one of this host's RDMA devices." : "this host.");
                    case Errno.EACCES -> "A port below 1024 needs privileges; choose a higher one.";
                    default -> commonRemedy(error);
                };
        return new ConnectFailedException("Cannot listen on " + address + ": " + Errno.describe(error) + ". " + remedy);
    }

    public static RdmaException ofConnect(Address address, long error) {
        String remedy =
                switch ((int) error) {
                    case Errno.ECONNREFUSED ->
                        "Check that a server listens there" + (Addresses.isShm(address) ? ", as the same user." : ".");
                    case Errno.ECONNRESET, Errno.ECANCELED -> "The peer went away while connecting; see its log.";
                    case Errno.EPROTO ->
                        "The peer speaks another protocol; check the address"
                                + (address.provider().isEmpty() ? "." : ", and that both ends name the same provider.");
                    case Errno.EPERM -> "The listener belongs to another user, and shm joins only processes of one.";
                    case Errno.EAGAIN -> "The listener has too many clients waiting; try again.";
                    case Errno.ENODEV, Errno.EADDRNOTAVAIL ->
                        isVerbs(address) ? "No RDMA device of this host has a route there." : commonRemedy(error);
                    default -> commonRemedy(error);
                };
        return new ConnectFailedException("Cannot connect to " + address + ": " + Errno.describe(error) + ". " + remedy
                + Addresses.hintAtFrontDoor(address));
    }

    static RdmaException ofProvider(Address address) {
        return new UnsupportedException("Cannot use " + address + ": libfabric has no provider \"" + address.provider()
                + (address.domain().isEmpty() ? "" : "\" with a domain \"" + address.domain())
                + "\" that serves this address. Rdma.info() and the info tool list those that it has; also see that"
                + " FI_PROVIDER does not hide it.");
    }

    public static RdmaException ofKind(Address address, QueuePairType type) {
        return new UnsupportedException(
                type == QueuePairType.XRC
                        ? "XRC needs a verbs device that has it, and " + address + " has none. Leave out xrc()."
                        : address.scheme() + " has no shared receive queues. Share only COMPLETIONS there.");
    }

    static RdmaException ofSocketProvider(Address address) {
        return new UnsupportedException(
                "Cannot use " + address + ": libfabric's providers over sockets are not safe inside"
                        + " a service. Use " + Addresses.on(Transport.TCP, address) + ", which is built in.");
    }

    private static boolean isVerbs(Address address) {
        return address.scheme().equals(Transport.VERBS.toString());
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
        if (operationsChecked && status == Errno.EMSGSIZE) {
            return new ProtocolViolationException("a packet is longer than the receive that it had credit for");
        }
        return switch (status) {
            case Errno.EPROTO -> ofCorruptTransport();
            case Errno.EACCES, Errno.EINVAL -> ChannelErrors.refused(peer, operationsChecked, details);
            case Errno.EMSGSIZE -> ChannelErrors.ofShortReceive(peer, details);
            case Errno.ECONNRESET, Errno.ECANCELED -> ChannelErrors.cut(peer, details);
            case Errno.ENODEV -> ChannelErrors.ended(peer, "was cut: its device was removed or reset", details);
            case Errno.ENOMEM ->
                new LimitException(
                        "The connection to " + peer + " failed. " + NO_ROOM + details, RdmaException.Outcome.UNKNOWN);
            case Errno.ETIMEDOUT -> ChannelErrors.ended(peer, "was cut: the peer's device stopped answering", details);
            default -> ChannelErrors.ended(peer, "failed: " + Errno.describe(status), details);
        };
    }

    static RdmaException ofCorruptTransport() {
        return new ProtocolViolationException("the transport's own records are corrupt");
    }
}
