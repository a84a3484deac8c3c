package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.transport.Addresses;
import java.util.Optional;

/**
 * Where one of a server's devices listens, for one client.
 *
 * @param ticket what that listener takes once, before it spends a queue pair; never 0
 */
public record DeviceOffer(long ticket, Address address) {
    /** The most that one client is made. */
    public static final int MAX_COUNT = 8;

    /** Returns whether a server may name this: a device's listener, with no name to look up and no device of ours. */
    public static boolean isSound(Address address) {
        boolean onDevice = address.scheme().equals(Transport.VERBS.toString())
                || (address.scheme().equals(Transport.FABRIC.toString())
                        && !address.provider().isEmpty());
        return onDevice
                && address.domain().isEmpty()
                && !address.host().contains("%")
                && NameResolver.parse(address.host()).isPresent();
    }

    /** Returns what a client that has dialled {@code frontDoor} dials for it, unless it has no such device. */
    public Optional<Address> reachWith(Sysfs.Hardware hardware, Address frontDoor) {
        if (address.provider().isEmpty()) {
            return Optional.of(address).filter(any -> hardware.hasVerbs());
        }
        if (address.provider().equals(frontDoor.provider())) {
            return Optional.of(Addresses.of(address.scheme(), address.host(), address.port(), frontDoor));
        }
        return Optional.of(address)
                .filter(any -> hardware.hasEfa() && address.provider().equals(TransportSelector.EFA));
    }
}
