package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.ChannelContext;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The devices behind an {@code rdma://} listener's TCP port, and the clients that have been let in and are moving to
 * one. Any thread, once it is bound.
 */
public final class FrontDoor {
    /** Of what a client shows on the device to prove that it is the one that was let in. */
    public static final int PROOF_LENGTH = Nonces.LENGTH;

    private final Nonces nonces = new Nonces();
    private final Map<Long, Move> byTicket = new ConcurrentHashMap<>();
    private final List<Address> listeners = new CopyOnWriteArrayList<>();
    private final List<String> cardHosts;
    private volatile Address address;

    /** One client's move. It ends once: on a device, or where it is. */
    public final class Move {
        private final ChannelContext socket;
        private final Map<String, String> metadata;
        private final byte[] proof = nonces.next();
        private final List<DeviceOffer> offers;
        private final AtomicReference<@Nullable Boolean> moved = new AtomicReference<>();

        private Move(ChannelContext socket, Map<String, String> metadata, List<Address> devices) {
            this.socket = socket;
            this.metadata = metadata;
            offers = devices.stream()
                    .map(device ->
                            new DeviceOffer(ByteBuffer.wrap(nonces.next()).getLong() | 1, device))
                    .toList();
        }

        /** Returns the channel on which it was let in. */
        public ChannelContext socket() {
            return socket;
        }

        public Map<String, String> metadata() {
            return metadata;
        }

        public byte[] proof() {
            return proof.clone();
        }

        public List<DeviceOffer> offers() {
            return offers;
        }

        /** Ends it on a device, if this is its proof and it has not ended. Returns whether it has done so. */
        public boolean arrive(byte[] shown) {
            return MessageDigest.isEqual(shown, proof) && end(true);
        }

        /** Ends it where it is, and returns whether the client is there: that is, has not arrived on a device. */
        public boolean stay() {
            end(false);
            return !Boolean.TRUE.equals(moved.get());
        }

        private boolean end(boolean onDevice) {
            offers.forEach(offer -> byTicket.remove(offer.ticket()));
            return moved.compareAndSet(null, onDevice);
        }
    }

    /** Blocks. */
    FrontDoor(Address wanted, InetAddress host) {
        address = wanted;
        cardHosts = !host.isAnyLocalAddress()
                ? List.of(Addresses.withoutZone(host.getHostAddress()))
                : Sysfs.deviceAddresses().stream()
                        .filter(card -> card instanceof Inet4Address || host instanceof Inet6Address)
                        .map(card -> Addresses.withoutZone(card.getHostAddress()))
                        .toList();
    }

    void onBound(Address bound, List<Address> devices) {
        address = bound;
        // The name of a domain means nothing on another host.
        devices.forEach(device -> listeners.add(Address.parse(device.toString().replaceFirst("&domain=.*", ""))));
    }

    public Address address() {
        return address;
    }

    /** Returns the move of a client that has reached us at {@code localHost}; or null if there is nowhere to go. */
    public @Nullable Move begin(ChannelContext socket, String localHost, Map<String, String> metadata) {
        List<Address> devices = listeners.stream()
                .flatMap(listener -> reachedAt(listener, Addresses.withoutZone(localHost)))
                .limit(DeviceOffer.MAX_COUNT)
                .toList();
        if (devices.isEmpty()) {
            return null;
        }
        Move move = new Move(socket, metadata, devices);
        move.offers.forEach(offer -> byTicket.put(offer.ticket(), move));
        return move;
    }

    /** A provider's listener has a socket of its own, beside the one that the client has reached. */
    private Stream<Address> reachedAt(Address listener, String localHost) {

        Stream<String> hosts = listener.provider().isEmpty()
                ? cardHosts.stream().sorted(Comparator.comparing(host -> !host.equals(localHost)))
                : Stream.of(localHost);
        return hosts.map(host -> Addresses.of(listener.scheme(), host, listener.port(), listener));
    }

    /** Returns the move that a ticket is for, once; or null. */
    public @Nullable Move redeem(long ticket) {
        return byTicket.remove(ticket);
    }
}
