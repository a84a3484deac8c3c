package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.DatagramChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/**
 * Where a byte stream can go beside a TCP address, without a byte being sent to that: shm by a name that is made of it,
 * and verbs on the same host and port. Any thread.
 */
public final class StreamRoutes {
    private static final String SHM_PREFIX = "tcp:";
    /** Reading the cards' addresses takes hundreds of system calls. */
    private static final long CARDS_VALID_NANOS = TimeUnit.SECONDS.toNanos(10);

    private List<InetAddress> cards = List.of();
    private long cardsExpireNanos = System.nanoTime();

    /** Returns where a server that is bound to a TCP address listens as well. Blocks. */
    public List<Address> beside(InetSocketAddress bound) {
        if (!NativeLibrary.isAvailable()) {
            return List.of();
        }
        TransportSelector selector = selectorOf(bound);
        InetAddress host = bound.getAddress();
        Address shm = selector.onShm(bound.getPort());
        boolean onCard = host.isAnyLocalAddress() ? !cards().isEmpty() : isOfACard(host);
        return onCard ? List.of(shm, selector.on(Transport.VERBS)) : List.of(shm);
    }

    /**
     * Returns what a client tries ahead of a TCP address, with its transport loaded. Blocks.
     *
     * @throws ConnectFailedException with the reasons, if there is nothing
     */
    public Address towards(InetSocketAddress remote, InetAddress source) {
        TransportSelector selector = selectorOf(remote);
        List<String> reasons = new ArrayList<>();
        List<Address> onShm = selector.findOnShm(reasons);
        if (!onShm.isEmpty()) {
            return onShm.get(0);
        }
        if (selector.isLoopback() || !isOfACard(source)) {
            reasons.add("Its route leaves by no RoCE or InfiniBand device.");
            throw new ConnectFailedException(String.join(" ", reasons));
        }
        return Routes.prepare(selector.on(Transport.VERBS), QueuePairType.RELIABLE, false)
                .address();
    }

    /**
     * Returns an address that a user has named, with the socket's host for a wildcard and its port for 0; or throws.
     */
    public static Address complete(Address named, InetSocketAddress socket) {
        if (Addresses.isAutomatic(named) || Addresses.transportOf(named) == Transport.TCP) {
            throw new InvalidArgumentException("A Netty channel cannot be given " + named
                    + ". Name shm://, verbs:// or a provider on fabric://, or leave the option out.");
        }
        if (Addresses.isShm(named)) {
            return named;
        }
        boolean isWildcard =
                parse(named.host()).filter(InetAddress::isAnyLocalAddress).isPresent();
        return Addresses.of(
                named.scheme(),
                isWildcard ? socket.getAddress().getHostAddress() : named.host(),
                named.port() == 0 ? socket.getPort() : named.port(),
                named);
    }

    /** Returns the IP address that a text is, without a look-up. */
    public static Optional<InetAddress> parse(String host) {
        return NameResolver.parse(host);
    }

    /** Returns the address that the kernel would send from. Connecting a datagram socket sends nothing. */
    public static InetAddress sourceTowards(InetSocketAddress remote) throws IOException {
        try (DatagramChannel probe = DatagramChannel.open()) {
            return ((InetSocketAddress) probe.connect(remote).getLocalAddress()).getAddress();
        }
    }

    /** Returns the address that a socket reaches by dialling this one: loopback, for a wildcard. */
    public static InetSocketAddress toDial(InetSocketAddress remote) {
        return new InetSocketAddress(NameResolver.toDial(remote.getAddress()), remote.getPort());
    }

    private static TransportSelector selectorOf(InetSocketAddress socket) {
        InetAddress host = socket.getAddress();
        Address like = Address.parse("tcp://localhost:" + socket.getPort());
        return new TransportSelector(like, host, SHM_PREFIX);
    }

    private boolean isOfACard(InetAddress host) {
        return cards().contains(host);
    }

    /** Returns this host's addresses on RoCE and InfiniBand devices. Blocks. */
    public synchronized List<InetAddress> cards() {
        if (System.nanoTime() - cardsExpireNanos >= 0) {
            cards = Sysfs.addressesWithOwnPorts();
            cardsExpireNanos = System.nanoTime() + CARDS_VALID_NANOS;
        }
        return cards;
    }
}
