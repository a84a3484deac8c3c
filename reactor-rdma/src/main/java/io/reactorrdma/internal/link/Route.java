package io.reactorrdma.internal.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.Transports;
import io.reactorrdma.internal.poller.Timers;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;

/**
 * The address of one transport, made ready for the natives.
 *
 * @param table the transport's native table
 * @param numericHost the host after look-up
 */
record Route(Address address, Kind kind, Transport transport, long table, String numericHost) {
    /** Returns whether nothing about the address can block: its transport needs no library, and its host is a name. */
    static boolean isBuiltIn(Address address) {
        return address.scheme().equals(Transport.SHM.toString());
    }

    static Transport transportOf(Address address) {
        return Transport.valueOf(address.scheme().toUpperCase(Locale.ROOT));
    }

    /** Like the other, for the first of these hosts; or for none, on the built-in transport. */
    static Route prepare(Address address, List<InetAddress> hosts, Kind kind, boolean listens) {
        return prepare(address, hosts.isEmpty() ? address.host() : hosts.get(0).getHostAddress(), kind, listens);
    }

    /** Like the other, for an address whose host needs no look-up. */
    static Route prepare(Address address, Kind kind, boolean listens) {
        return prepare(address, address.host(), kind, listens);
    }

    /** Loads the transport. Blocks, unless the address is built in. */
    static Route prepare(Address address, String host, Kind kind, boolean listens) {
        Transport transport = transportOf(address);
        long table = Transports.table(transport);
        if (isBuiltIn(address) && kind == Kind.RELIABLE) {
            return new Route(address, kind, transport, table, address.host());
        }

        Route route = new Route(address, kind, transport, table, host);
        int error = route.probe(listens);
        if (error == Errno.EOPNOTSUPP) {
            throw Failures.ofKind(address, kind);
        }
        if (error == Errno.EPROTONOSUPPORT) {
            throw new UnsupportedException("Cannot use " + address + ". " + Transports.OLD_EFA.description() + " "
                    + Transports.OLD_EFA.remedy());
        }
        if (error == Errno.ENODATA) {
            throw Failures.ofProvider(address);
        }
        if (error < 0) {
            throw listens ? Failures.ofBind(address, error) : Failures.ofConnect(address, error);
        }
        return route;
    }

    /** Returns the address of a host and port on a transport, with the provider of {@code like} where there is one. */
    static Address addressOf(String scheme, String host, int port, Address like) {
        boolean hasProvider = !like.provider().isEmpty() && !scheme.equals(Transport.VERBS.toString());
        return Address.parse(scheme + "://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port
                + (hasProvider ? "?provider=" + like.provider() : "")
                + (hasProvider && !like.domain().isEmpty() ? "&domain=" + like.domain() : ""));
    }

    /** Has the transport do its slow part, and returns an error that it can foresee, or 0. Blocks. */
    int probe(boolean listens) {
        return Natives.transportPrepare(table, hostBytes(), address.port(), providerBytes(), kind.ordinal(), listens);
    }

    /** Returns a native listener, or an error. */
    long listen(long channel, long id, NetworkPath path) {
        return Natives.listenerOpen(
                channel, hostBytes(), address.port(), providerBytes(), kind.ordinal(), path.encode(), id);
    }

    /** Returns a native endpoint that is on its way to the peer. */
    long resolve(long channel, long id, Settings settings) {
        int millis = (int) Math.min(Integer.MAX_VALUE, Timers.nanos(settings.connectTimeout()) / 1_000_000 + 1);
        long result = Natives.endpointResolve(
                channel,
                hostBytes(),
                address.port(),
                providerBytes(),
                kind.ordinal(),
                settings.path().encode(),
                id,
                millis);
        if (result < 0) {
            throw Failures.ofConnect(address, result);
        }
        return result;
    }

    /** Returns what to add to a timeout of an endpoint that was dialled as {@code dialled}, and cannot fall back. */
    String hintFor(Address dialled) {
        return transport == Transport.VERBS && Choices.areOpen(dialled)
                ? " If the peer has no card, name fabric://."
                : "";
    }

    private byte[] hostBytes() {
        return numericHost.getBytes(UTF_8);
    }

    private byte[] providerBytes() {
        return (address.provider() + (address.domain().isEmpty() ? "" : "/" + address.domain())).getBytes(UTF_8);
    }

    /** Returns the address with another host and port; on shm, where there are none, unchanged. */
    Address at(String host, int port) {
        return isBuiltIn(address) || host.isEmpty() ? address : addressOf(address.scheme(), host, port, address);
    }

    Route onPort(int port) {
        return new Route(at(address.host(), port), kind, transport, table, numericHost);
    }

    Route as(Kind other) {
        return new Route(address, other, transport, table, numericHost);
    }

    boolean connects() {
        return kind == Kind.RELIABLE || kind == Kind.XRC;
    }

    /** Returns the event of a new native endpoint that does not connect. */
    Event create(long channel, long id) {
        ByteBuffer event = Event.newBuffer();
        int error = Natives.endpointCreate(
                channel, hostBytes(), address.port(), providerBytes(), kind.ordinal(), id, event);
        if (error < 0) {
            throw error == Errno.EOPNOTSUPP ? Failures.ofKind(address, kind) : Failures.ofBind(address, error);
        }
        return Event.of(event);
    }
}
