package io.reactorrdma.it.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.netty.RdmaEventLoopGroup;
import io.reactorrdma.netty.RdmaServerChannel;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Bootstraps on one {@code Rdma}, for the transport under test. That is shm, unless {@code it.address} names another.
 */
final class Wiring implements AutoCloseable {
    static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final Address NAMED = Optional.ofNullable(System.getProperty("it.address"))
            .map(Address::parse)
            .orElse(null);
    static final Transport TRANSPORT =
            NAMED == null ? Transport.SHM : Transport.valueOf(NAMED.scheme().toUpperCase(Locale.ROOT));

    final MeterRegistry meters = new SimpleMeterRegistry();
    final Rdma rdma;
    final RdmaEventLoopGroup loops;
    private Address serversAddress;

    Wiring(Rdma.Builder builder) {
        rdma = builder.meterRegistry(meters).build();
        loops = RdmaEventLoopGroup.create(rdma);
    }

    /** Returns the host of the device under test. */
    static String deviceHost() {
        return NAMED.host();
    }

    /**
     * Returns the option for the next server. On TCP it listens where no client looks. Only RoCE can share the port.
     */
    Address nextServersAddress() {
        serversAddress = TRANSPORT == Transport.TCP
                ? Address.parse("shm://" + UUID.randomUUID())
                : Boolean.getBoolean("it.ownPort")
                        ? Address.parse(NAMED.toString().replace(":0", ":" + freePort()))
                        : NAMED;
        return serversAddress;
    }

    /** Returns the option for a client of the last server. */
    Address clientsAddress() {
        return TRANSPORT == Transport.TCP ? null : serversAddress;
    }

    ServerBootstrap server() {
        return new ServerBootstrap()
                .group(loops)
                .channel(RdmaServerChannel.class)
                .option(RdmaChannel.ADDRESS, nextServersAddress());
    }

    Bootstrap client() {
        return new Bootstrap().group(loops).channel(RdmaChannel.class).option(RdmaChannel.ADDRESS, clientsAddress());
    }

    static int freePort() {
        try (ServerSocket socket = new ServerSocket(0, 1, LOOPBACK)) {
            return socket.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    double meter(String name, Transport transport) {
        return meters.get("rdma.connections." + name)
                .tag("transport", transport.toString())
                .meter()
                .measure()
                .iterator()
                .next()
                .getValue();
    }

    /** Waits for a future, and throws its failure. */
    static <F extends io.netty.util.concurrent.Future<?>> F await(F future) {
        assertThat(future.awaitUninterruptibly(Unhurried.WAIT.toMillis()))
                .as("whether it has ended")
                .isTrue();
        future.syncUninterruptibly();
        return future;
    }

    static Channel open(ChannelFuture future) {
        return await(future).channel();
    }

    static <T> T await(CompletableFuture<T> future) {
        return Mono.fromFuture(future, true).block(Unhurried.WAIT);
    }

    static void eventually(Callable<Boolean> condition) {
        Mono.fromCallable(condition)
                .filter(met -> met)
                .repeatWhenEmpty(tries -> tries.delayElements(Duration.ofMillis(2), Schedulers.boundedElastic()))
                .block(Unhurried.WAIT);
    }

    /** Keeps a loop from its work until the result is completed. */
    static CompletableFuture<Void> block(Executor loop) {
        CompletableFuture<Void> blocked = new CompletableFuture<>();
        CompletableFuture<Void> resume =
                new CompletableFuture<Void>().orTimeout(Unhurried.WAIT.toSeconds(), TimeUnit.SECONDS);
        loop.execute(() -> {
            blocked.complete(null);
            resume.join();
        });
        await(blocked);
        return resume;
    }

    @Override
    public void close() {
        rdma.dispose();
        await(loops.terminationFuture());
    }
}
