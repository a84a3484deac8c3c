package io.reactorrdma.internal.transport.queuepair;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.TransportLoader;
import io.reactorrdma.internal.loop.TimerQueue;
import io.reactorrdma.internal.transport.Addresses;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Locale;

/**
 * The address of one transport, made ready for the natives.
 *
 * @param table the transport's native table
 * @param numericHost the host after look-up
 */
public record ResolvedAddress(
        Address address, QueuePairType type, Transport transport, long table, String numericHost) {

    /** Like the other, for an address whose host needs no look-up. */
    public static ResolvedAddress prepare(Address address, QueuePairType type, boolean listens) {
        return prepare(address, address.host(), type, listens);
    }

    /** Loads the transport. Blocks, unless the address is on shm. */
    public static ResolvedAddress prepare(Address address, String host, QueuePairType type, boolean listens) {
        // Datagrams on fabric:// are libfabric's, with or without a provider.
        Transport transport = Transport.valueOf(address.scheme().toUpperCase(Locale.ROOT));
        if (type != QueuePairType.DATAGRAMS && TransportLoader.refuses(address.provider())) {
            throw NativeErrors.ofSocketProvider(address);
        }
        long table = TransportLoader.table(transport);
        if (Addresses.isShm(address) && type == QueuePairType.RELIABLE) {
            return new ResolvedAddress(address, type, transport, table, address.host());
        }

        ResolvedAddress route = new ResolvedAddress(address, type, transport, table, host);
        int error = route.probe(listens);
        if (error == Errno.EOPNOTSUPP) {
            throw NativeErrors.ofKind(address, type);
        }
        if (error == Errno.EPROTONOSUPPORT) {
            throw new UnsupportedException("Cannot use " + address + ". " + TransportLoader.OLD_EFA.description() + " "
                    + TransportLoader.OLD_EFA.remedy());
        }
        if (error == Errno.ENODATA) {
            throw NativeErrors.ofProvider(address);
        }
        if (error < 0) {
            throw listens ? NativeErrors.ofBind(address, error) : NativeErrors.ofConnect(address, error);
        }
        return route;
    }

    /** Has the transport do its slow part, and returns an error that it can foresee, or 0. Blocks. */
    public int probe(boolean listens) {
        return Natives.transportPrepare(table, hostBytes(), address.port(), providerBytes(), type.ordinal(), listens);
    }

    /** Returns a native listener, or an error. */
    public long listen(long eventChannel, long id, NetworkPath path) {
        return Natives.listenerOpen(
                eventChannel, hostBytes(), address.port(), providerBytes(), type.ordinal(), path.encode(), id);
    }

    /** Returns a native endpoint that is on its way to the peer. */
    long resolve(long eventChannel, long id, Duration timeout, NetworkPath path) {
        int millis = (int) Math.min(Integer.MAX_VALUE, TimerQueue.nanos(timeout) / 1_000_000 + 1);
        long result = Natives.endpointResolve(
                eventChannel, hostBytes(), address.port(), providerBytes(), type.ordinal(), path.encode(), id, millis);
        if (result < 0) {
            throw NativeErrors.ofConnect(address, result);
        }
        return result;
    }

    /** Returns what to add to a timeout of an endpoint that was dialled as {@code dialled}, and cannot fall back. */
    String hintFor(Address dialled) {
        return transport == Transport.VERBS && Addresses.isAutomatic(dialled)
                ? " If the peer has no card, name tcp://."
                : "";
    }

    private byte[] hostBytes() {
        return numericHost.getBytes(UTF_8);
    }

    private byte[] providerBytes() {
        return ((type == QueuePairType.DATAGRAMS && address.provider().isEmpty() ? "udp" : address.provider())
                        + (address.domain().isEmpty() ? "" : "/" + address.domain()))
                .getBytes(UTF_8);
    }

    /** Returns the address with another host and port; on shm, where there are none, unchanged. */
    public Address at(String host, int port) {
        return Addresses.isShm(address) || host.isEmpty()
                ? address
                : Addresses.of(address.scheme(), host, port, address);
    }

    public ResolvedAddress onPort(int port) {
        return new ResolvedAddress(at(address.host(), port), type, transport, table, numericHost);
    }

    ResolvedAddress as(QueuePairType other) {
        return new ResolvedAddress(address, other, transport, table, numericHost);
    }

    boolean connects() {
        return type == QueuePairType.RELIABLE || type == QueuePairType.XRC;
    }

    /** Returns the event of a new native endpoint that does not connect. */
    Event create(long eventChannel, long id) {
        ByteBuffer event = Event.newBuffer();
        int error = Natives.endpointCreate(
                eventChannel, hostBytes(), address.port(), providerBytes(), type.ordinal(), id, event);
        if (error < 0) {
            throw error == Errno.EOPNOTSUPP ? NativeErrors.ofKind(address, type) : NativeErrors.ofBind(address, error);
        }
        return Event.of(event);
    }
}
