package io.reactorrdma.internal.reactive;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.DeviceOffer;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.protocol.ClientHandshaker;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.Handshaker;
import io.reactorrdma.internal.protocol.JoiningClientHandshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.codec.MoveOffer;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * A client's connect. At a front door it tries the devices that it is offered, and stays on the socket if none works.
 */
public final class ClientConnect extends HelloExchange {
    private static final Duration LEAST_PATIENCE = Duration.ofMillis(1);

    private Disposable moving = Disposables.disposed();
    private boolean wasOffered;
    private boolean hasMoved;

    private ClientConnect(
            ConnectionSetup setup, PollerContext pollerContext, Address address, Map<String, String> metadata) {
        super(setup, pollerContext, address, address, setup.settings(), metadata);
    }

    /** Makes a new connection for each subscriber, on the poller that it is then given. */
    public static Mono<Connection> of(
            ConnectionSetup setup, Supplier<PollerContext> pollers, Address address, Map<String, String> metadata) {
        return MonoOperation.of(() -> new ClientConnect(setup, pollers.get(), address, metadata));
    }

    private boolean isAtFrontDoor() {
        return connector.usesFrontDoor() && endpoint().context().transport() == Transport.TCP;
    }

    private boolean hasDevice() {
        return !connector.hardware().equals(Sysfs.Hardware.NONE)
                || !server.provider().isEmpty();
    }

    @Override
    byte[] hello(ConnectionFactory made) {
        return made.hello(isAtFrontDoor() && hasDevice() ? Hello.MOVES : 0, 0);
    }

    @Override
    Handshaker handshaker() {
        return new ClientHandshaker(
                endpoint().context().peer(), setup.settings(), metadata, new ClientHandshaker.Owner() {
                    @Override
                    public void onOpen(ConnectionParts parts) {
                        if (isAtFrontDoor() && !wasOffered) {
                            connector.addReason(
                                    hasDevice()
                                            ? "The server offers no RDMA device."
                                            : "This host has no RDMA device.");
                        }
                        succeed(connectionOf(parts));
                    }

                    @Override
                    public void onOffer(MoveOffer offer, Runnable stay) {
                        require(isAtFrontDoor(), "it offers a move that we did not ask for");
                        wasOffered = true;
                        move(offer, stay);
                    }

                    @Override
                    public boolean onHandshakeClosed(RdmaException cause) {
                        onClosed(cause);
                        return hasMoved;
                    }
                });
    }

    private void move(MoveOffer offer, Runnable stay) {
        List<DeviceOffer> usable = offer.devices().stream()
                .flatMap(device -> device
                        .reachWith(connector.hardware(), server)
                        .map(address -> new DeviceOffer(device.ticket(), address))
                        .stream())
                .toList();
        if (usable.isEmpty()) {
            connector.addReason("This host has no device of the kinds that the server offers.");
        }
        // Half of the time that both ends have left is kept for staying.
        long giveUpNanos = loop().nanoTime()
                + Collections.min(List.of(connector.timeLeft(), offer.timeLeft()))
                                .toNanos()
                        / 2;
        moving = Flux.range(0, usable.size())
                .concatMap(index -> join(
                        usable.get(index),
                        offer.proof(),
                        Duration.ofNanos((giveUpNanos - loop().nanoTime()) / (usable.size() - index))))
                .next()
                .switchIfEmpty(Mono.fromRunnable(stay))
                .subscribe();
    }

    private Mono<Connection> join(DeviceOffer device, byte[] proof, Duration patience) {
        Join join = new Join(device, proof, Collections.max(List.of(patience, LEAST_PATIENCE)));
        return MonoOperation.of(() -> join)
                .doOnNext(connection -> {
                    hasMoved = connector.isTrying();
                    if (hasMoved) {
                        succeed(connection, join.endpoint());
                    } else {
                        connection.dispose();
                    }
                })
                .doOnError(error -> connector.addReason(String.valueOf(error.getMessage())))
                .onErrorComplete();
    }

    @Override
    protected void release() {
        moving.dispose();
    }

    /** The try of one device. */
    private final class Join extends HelloExchange implements ClientHandshaker.Owner {
        private final DeviceOffer device;
        private final byte[] proof;

        Join(DeviceOffer device, byte[] proof, Duration patience) {
            super(
                    ClientConnect.this.setup,
                    ClientConnect.this.pollerContext,
                    ClientConnect.this.server,
                    device.address(),
                    ClientConnect.this.setup.settings().connectTimeout(patience),
                    ClientConnect.this.metadata);
            this.device = device;
            this.proof = proof;
        }

        @Override
        byte[] hello(ConnectionFactory made) {
            return made.hello(0, device.ticket());
        }

        @Override
        Handshaker handshaker() {
            return new JoiningClientHandshaker(device.address(), proof, this, connector::liftDeadline);
        }

        @Override
        public void onOpen(ConnectionParts parts) {
            succeed(connectionOf(parts));
        }

        @Override
        public boolean onHandshakeClosed(RdmaException cause) {
            onClosed(cause);
            return false;
        }
    }
}
