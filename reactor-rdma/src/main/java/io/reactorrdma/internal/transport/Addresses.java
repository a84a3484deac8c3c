package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import java.util.Locale;

/** What an address's scheme means, and new addresses like a given one. */
public final class Addresses {
    private Addresses() {}

    /** Returns whether nothing about the address can block: its transport needs no library, and its host is a name. */
    public static boolean isShm(Address address) {
        return address.scheme().equals(Transport.SHM.toString());
    }

    /** Returns whether it leaves the choice of transport to us. */
    public static boolean isAutomatic(Address address) {
        return address.scheme().equals("rdma");
    }

    /** Returns what carries the connections and endpoints of an address that is not automatic. */
    public static Transport transportOf(Address address) {
        Transport named = Transport.valueOf(address.scheme().toUpperCase(Locale.ROOT));
        return named == Transport.FABRIC && address.provider().isEmpty() ? Transport.TCP : named;
    }

    /** Returns a host without the zone of an IPv6 address, which means nothing on another host. */
    public static String withoutZone(String host) {
        return host.replaceFirst("%.*", "");
    }

    /** Returns the same host and port on another transport. */
    public static Address on(Transport transport, Address like) {
        return of(transport.toString(), like.host(), like.port(), like);
    }

    /** Returns what to add to a failure to reach a device's listener, after a space; or nothing. */
    public static String hintAtFrontDoor(Address dialled) {
        return isShm(dialled) || isAutomatic(dialled)
                ? ""
                : " If the server listens on rdma://, connect to " + of("rdma", dialled.host(), dialled.port(), dialled)
                        + ".";
    }

    /** Returns the address of a host and port on a transport, with the provider of {@code like} where there is one. */
    public static Address of(String scheme, String host, int port, Address like) {
        boolean hasProvider =
                !like.provider().isEmpty() && (scheme.equals("rdma") || scheme.equals(Transport.FABRIC.toString()));
        return Address.parse(scheme + "://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port
                + (hasProvider ? "?provider=" + like.provider() : "")
                + (hasProvider && !like.domain().isEmpty() ? "&domain=" + like.domain() : ""));
    }
}
