package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.protocol.ClientHandshaker;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.ServerHandshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.reactive.ConnectionFactory;
import io.reactorrdma.internal.reactive.HookAdmission;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Both ends of a connection on one thread and a virtual clock. A seed decides what happens next, of all that could. */
final class Simulation implements AutoCloseable {
    static final String ON_PURPOSE = "thrown on purpose";

    private static final int MAX_STEPS_TO_IDLE = 200_000;

    final SplittableRandom random;
    final Host client;
    final Host server;
    final List<Host> hosts;

    /** What was found wrong where an assertion would have been caught by the library. */
    final List<String> faults = new ArrayList<>();

    private final List<Runnable> moves = new ArrayList<>();
    private long nanos;

    Simulation(SplittableRandom random, Profile profile) {
        this(random, profile, null);
    }

    /** {@code serversMemory} is for a server that has other clients, or null. */
    Simulation(SplittableRandom random, Profile profile, MemoryManager serversMemory) {
        this.random = random;
        client = new Host("server", profile, null, () -> nanos, faults::add);
        server = new Host("client", profile, serversMemory, () -> nanos, faults::add);
        hosts = List.of(client, server);
        client.transport.peer = server.transport;
        server.transport.peer = client.transport;
        Logger usual = Loggers.getLogger(Simulation.class);
        Loggers.useCustomLoggers(name -> name.equals(SafeRunner.class.getName()) ? logger() : usual);
    }

    /** What the library catches and can tell nobody of, it logs. Only what was thrown on purpose may be among that. */
    private Logger logger() {
        return (Logger) Proxy.newProxyInstance(
                Logger.class.getClassLoader(), new Class<?>[] {Logger.class}, (proxy, method, arguments) -> {
                    if (arguments != null
                            && arguments[arguments.length - 1] instanceof Throwable thrown
                            && !ON_PURPOSE.equals(thrown.getMessage())) {
                        faults.add(thrown + " at " + List.of(thrown.getStackTrace()));
                    }
                    return method.getReturnType() == boolean.class ? false : null;
                });
    }

    Simulation connect(Settings clients, Settings servers) {
        ConnectionFactory dialling = client.factory(clients);
        ConnectionFactory accepting = server.factory(servers);
        byte[] serversHello = accepting.hello(0, 0);
        server.context().onConnected();
        accepting.accept(
                Hello.decode(dialling.hello(0, 0)),
                channel -> new ServerHandshaker(
                        channel,
                        servers,
                        new HookAdmission(
                                channel,
                                request -> Mono.empty(),
                                new LogThrottle(),
                                metadata -> null,
                                (parts, metadata) -> server.connection = accepting.connectionOf(parts, metadata))));
        client.context().onConnected();
        Address peer = client.context().peer();
        dialling.connect(
                serversHello, peer, new ClientHandshaker(peer, clients, Map.of(), new ClientHandshaker.Owner() {
                    @Override
                    public void onOpen(ConnectionParts parts) {
                        client.connection = dialling.connectionOf(parts, Map.of());
                    }

                    @Override
                    public boolean onHandshakeClosed(RdmaException cause) {
                        faults.add("connecting: " + cause);
                        return false;
                    }
                }));
        runUntilIdle();
        return this;
    }

    Duration now() {
        return Duration.ofNanos(nanos);
    }

    /** Returns false if nothing can happen until time passes. */
    boolean step() {
        moves.clear();
        client.addMoves(moves, random);
        server.addMoves(moves, random);
        if (moves.isEmpty()) {
            return false;
        }
        moves.get(random.nextInt(moves.size())).run();
        return true;
    }

    void runUntilIdle() {
        for (int steps = 0; step(); steps++) {
            if (steps == MAX_STEPS_TO_IDLE) {
                throw new AssertionError("It spins, and never becomes idle");
            }
        }
    }

    /** Lets time pass. All else takes none. */
    void advance(Duration time) {
        advanceUntil(() -> false, time);
    }

    /** Lets time pass until the condition holds, and returns how much that was; or all of {@code limit}. */
    Duration advanceUntil(BooleanSupplier condition, Duration limit) {
        long start = nanos;
        long end = nanos + limit.toNanos();
        runUntilIdle();
        while (nanos < end && !condition.getAsBoolean()) {
            nanos = Math.min(
                    end, nanos + Math.min(client.millisToNextTimer(), server.millisToNextTimer()) * 1_000_000L);
            runUntilIdle();
        }
        return Duration.ofNanos(nanos - start);
    }

    void cut() {
        client.transport.cut();
        server.transport.cut();
    }

    /** Returns a region of the server's that the client can use. */
    RemoteRegion share(Region region) {
        Outcome<Grant> grant = Outcome.of(server.connection.expose("shared", region, Access.values()));
        Outcome<RemoteRegion> remote = Outcome.of(client.connection.remoteRegion("shared"));
        runUntilIdle();
        assertThat(grant.succeeded()).isTrue();
        return remote.values.get(0);
    }

    @Override
    public void close() {
        for (Host host : hosts) {
            host.paused = false;
            host.delayed = false;
            host.transport.beforeStep = () -> {};
            host.connection.dispose();
        }
        runUntilIdle();
        hosts.forEach(host -> host.memory.close());
        Loggers.resetLoggerFactory();
    }
}
