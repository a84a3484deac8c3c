package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.NativeErrors;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import io.reactorrdma.internal.transport.queuepair.ResolvedAddress;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;

/** What an {@code rdma://} address stands for on each transport. */
final class TransportSelector {
    static final String EFA = "efa";

    private static final String ANY_IPV4 = "0.0.0.0";
    private static final String ANY = "0:0:0:0:0:0:0:0";

    private final Address address;
    private final InetAddress host;
    private final boolean local;
    private final String shmPrefix;

    /** Blocks. */
    TransportSelector(Address address, InetAddress host) {
        this(address, host, "");
    }

    /** Listeners with different prefixes do not find each other's clients on shm. Blocks. */
    TransportSelector(Address address, InetAddress host, String shmPrefix) {
        this.shmPrefix = shmPrefix;
        this.address = address;
        this.host = host;
        local = host.isLoopbackAddress() || host.isAnyLocalAddress() || isOnAnInterface(host);
    }

    static void checkType(Address address, QueuePairType type) {
        if (Addresses.isAutomatic(address) && type != QueuePairType.RELIABLE) {
            throw NativeErrors.ofKind(address, type);
        }
    }

    private static boolean isOnAnInterface(InetAddress host) {
        try {
            return NetworkInterface.getByInetAddress(host) != null;
        } catch (SocketException e) {
            return false;
        }
    }

    boolean hasShm() {
        return local && NativeLibrary.isAvailable();
    }

    boolean isLoopback() {
        return host.isLoopbackAddress();
    }

    /** Returns the addresses that an endpoint, which has no handshake to move in, tries on the network; best first. */
    List<Address> onNetwork() {
        List<Address> all = new ArrayList<>();
        if (mayUseVerbs()) {
            all.add(on(Transport.VERBS));
        }
        all.add(on(address.provider().isEmpty() ? Transport.TCP : Transport.FABRIC));
        return all;
    }

    /** Returns where a front door's devices listen, best first. */
    List<Address> onDevices(Sysfs.Hardware hardware) {
        List<Address> all = new ArrayList<>();
        if (hardware.hasVerbs() && mayUseVerbs()) {
            all.add(on(Transport.VERBS));
        }
        if (!address.provider().isEmpty()) {
            all.add(on(Transport.FABRIC));
        } else if (hardware.hasEfa()) {
            all.add(Address.parse(on(Transport.FABRIC) + "?provider=" + EFA));
        }
        return all;
    }

    /** A device would take loopback for an address of its own, and the verbs provider has the same ports. */
    private boolean mayUseVerbs() {
        return !isLoopback() && !address.provider().equals(Transport.VERBS.toString());
    }

    Address on(Transport transport) {
        return Addresses.of(transport.toString(), host.getHostAddress(), address.port(), address);
    }

    /** Returns the address on shm of a listener on this host and that port. */
    Address onShm(int port) {
        return shm(host.getHostAddress(), port);
    }

    private Address shm(String host, int port) {
        return Address.parse("shm://" + shmPrefix + host.replace('%', '-') + ":" + port);
    }

    /**
     * Returns the shm address of this user's listener that is bound to the host, itself or by a wildcard; or none,
     * adding why to {@code reasons} if the host is local. Blocks.
     */
    List<Address> findOnShm(List<String> reasons) {
        if (!hasShm()) {
            return List.of();
        }
        List<String> names = new ArrayList<>(List.of(host.getHostAddress()));
        // Our own listener on 0.0.0.0 takes IPv6 too. A socket that has that address does not.
        List<String> ofIpv6 = shmPrefix.isEmpty() ? List.of(ANY, ANY_IPV4) : List.of(ANY);
        names.addAll(host instanceof Inet4Address ? List.of(ANY_IPV4, ANY) : ofIpv6);
        for (String name : names) {
            Address candidate = shm(name, address.port());
            int error = ResolvedAddress.prepare(candidate, QueuePairType.RELIABLE, false)
                    .probe(false);
            if (error == 0) {
                return List.of(candidate);
            }
            if (error != Errno.ECONNREFUSED) {
                reasons.add(
                        String.valueOf(NativeErrors.ofConnect(candidate, error).getMessage()));
                return List.of();
            }
        }
        reasons.add("No process of this user listens on " + onShm(address.port()) + ".");
        return List.of();
    }
}
