package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.queuepair.DeviceCapabilities;
import io.reactorrdma.internal.transport.queuepair.NativeErrors;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairGroup;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import io.reactorrdma.internal.transport.queuepair.ResolvedAddress;
import io.reactorrdma.internal.transport.tcp.TcpEndpoint;
import io.reactorrdma.internal.transport.tcp.TcpOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** The provider of each scheme. */
final class Routes {
    private Routes() {}

    /** Like the other, for an address whose host needs no look-up. */
    static Route prepare(Address address, QueuePairType type, boolean listens) {
        return prepare(address, address.host(), type, listens);
    }

    /** Loads the transport, or throws if it cannot serve the address. Blocks, unless that is on shm. */
    static Route prepare(Address address, String numericHost, QueuePairType type, boolean listens) {
        if (Addresses.transportOf(address) != Transport.TCP) {
            return new OnQueuePairs(ResolvedAddress.prepare(address, numericHost, type, listens));
        }
        if (type != QueuePairType.RELIABLE) {
            throw NativeErrors.ofKind(address, type);
        }
        return new OnSockets(
                address, NameResolver.parse(numericHost).orElseThrow(() -> AddressResolver.unknown(address)));
    }

    private record OnQueuePairs(ResolvedAddress resolved) implements Route {
        @Override
        public Address address() {
            return resolved.address();
        }

        @Override
        public Transport transport() {
            return resolved.transport();
        }

        @Override
        public Route onPort(int port) {
            return new OnQueuePairs(resolved.onPort(port));
        }

        @Override
        public TransportEndpoint endpoint(PollerContext pollerContext, QueuePairOptions options) {
            return new QueuePair(pollerContext, resolved, address(), options);
        }

        @Override
        public Acceptor listen(Acceptor.Context context) {
            return new QueuePairAcceptor(context, resolved);
        }
    }

    private record OnSockets(Address address, InetAddress host) implements Route {
        @Override
        public Transport transport() {
            return Transport.TCP;
        }

        @Override
        public Route onPort(int port) {
            return new OnSockets(Addresses.of(address.scheme(), address.host(), port, address), host);
        }

        @Override
        public TransportEndpoint endpoint(PollerContext pollerContext, QueuePairOptions options) {
            return create(pollerContext, options, address, null);
        }

        @Override
        public Acceptor listen(Acceptor.Context context) {
            return new TcpAcceptor(context, address, new InetSocketAddress(host, address.port()), this::create);
        }

        private TcpEndpoint create(
                PollerContext pollerContext, QueuePairOptions options, Address peer, @Nullable SocketChannel accepted) {
            DeviceCapabilities device = pollerContext.deviceCapabilities();
            TcpOptions heeded = new TcpOptions(
                    device.capabilitiesOf(TcpOptions.limits(device.disabled())),
                    options.depths().operations(),
                    options.connectTimeout(),
                    options.maxPendingOperations());
            TcpEndpoint endpoint = new TcpEndpoint(
                    pollerContext.poller(),
                    pollerContext.socketBuffers(),
                    pollerContext.counters(Transport.TCP),
                    peer,
                    new InetSocketAddress(host, address.port()),
                    heeded,
                    accepted);
            QueuePairGroup group = options.group();
            if (group != null) {
                endpoint.whenOpening(() -> {
                    if (group.sharesReceives()) {
                        throw NativeErrors.ofKind(address, QueuePairType.RECEIVE_QUEUE);
                    }
                    group.join(endpoint);
                });
            }
            return endpoint;
        }
    }
}
