package io.reactorrdma.internal.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Transports;
import io.reactorrdma.internal.memory.Memories;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.function.Consumer;

/**
 * An address made ready for the natives.
 *
 * @param table the transport's native table
 * @param numericHost the host after look-up
 */
record Route(Address address, Transport transport, long table, String numericHost) {
    /**
     * Finds the route to an address, off the poller if that may block, and gives it or the failure to the poller. If
     * the poller has ended by then, the failure runs on another thread.
     */
    static void find(Station station, Address address, Consumer<Route> found, Consumer<RdmaException> failed) {
        Runnable job = () -> {
            Runnable outcome = attempt(address, found, failed);
            if (!station.poller().execute(outcome)) {
                failed.accept(Memories.disposed());
            }
        };
        if (Transports.isBuiltIn(Transports.of(address))) {
            job.run();
        } else {
            station.memories().worker().execute(job);
        }
    }

    private static Runnable attempt(Address address, Consumer<Route> found, Consumer<RdmaException> failed) {
        try {
            Route route = lookUp(address);
            return () -> {
                try {
                    found.accept(route);
                } catch (RdmaException e) {
                    failed.accept(e);
                }
            };
        } catch (RuntimeException | Error e) {
            return () -> failed.accept(Failures.ofWorker(e));
        }
    }

    @SuppressWarnings("AddressSelection") // the first address is the one that the system prefers
    private static Route lookUp(Address address) {
        Transport transport = Transports.of(address);
        long table = Transports.table(transport);
        try {
            String host = Transports.isBuiltIn(transport)
                    ? address.host()
                    : InetAddress.getByName(address.host()).getHostAddress();
            return new Route(address, transport, table, host);
        } catch (UnknownHostException e) {
            throw new ConnectFailedException(
                    "The host of " + address + " is not known. Check its spelling, or give its IP address.");
        }
    }

    byte[] hostBytes() {
        return numericHost.getBytes(UTF_8);
    }

    /** Returns the address with another host and port; on shm, where there are none, unchanged. */
    Address at(String host, int port) {
        if (Transports.isBuiltIn(transport) || host.isEmpty()) {
            return address;
        }
        return Address.parse(address.scheme() + "://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port);
    }
}
