package io.reactorrdma.it.support;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.testing.Certificates;
import java.util.Locale;

/** The transport under test: shm, unless the run was given another's address, with port 0. */
public final class TestTransport {
    public static final String ADDRESS = "it.address";

    /** Lets libfabric run over sockets, which reaches our code for it with no device. */
    public static final String SOCKET_PROVIDERS = "reactorrdma.test.socketProviders";

    private TestTransport() {}

    public static boolean hasTls() {
        return System.getProperty(Certificates.PROPERTY) != null;
    }

    public static Transport transport() {
        return Transport.valueOf(Address.parse(freeAddress()).scheme().toUpperCase(Locale.ROOT));
    }

    /** Returns the libfabric provider; empty on the other transports. */
    public static String provider() {
        return Address.parse(freeAddress()).provider();
    }

    /** Returns whether a key of one endpoint may work from another, as it does where they share a libfabric domain. */
    public static boolean sharesKeys() {
        return transport() == Transport.FABRIC && !provider().equals("tcp;ofi_rxm");
    }

    /** Returns whether the device is iWARP, on which a send cannot wait for a receive and a write completes early. */
    public static boolean isIwarp() {
        return transport() == Transport.VERBS
                && Rdma.info().transport(Transport.VERBS).devices().stream()
                        .anyMatch(device -> "iWARP".equals(device.details().get("kind")));
    }

    /** Returns a free address whose port no other process will take while its listener is down. */
    public static String addressToReuse() {
        long pid = ProcessHandle.current().pid();
        return freeAddress().replace("127.0.0.1", "127.%d.%d.%d".formatted(1 + (pid >> 16), pid >> 8 & 255, pid & 255));
    }

    /** Returns an address that a listener can bind. */
    public static String freeAddress() {
        return System.getProperty(
                ADDRESS, "shm://test-" + ProcessHandle.current().pid() + "-" + System.nanoTime());
    }
}
