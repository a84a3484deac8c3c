package io.reactorrdma.it.support;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.it.multiprocess.ServerProcess;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import io.reactorrdma.testing.Unhurried;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import reactor.core.Disposable;
import reactor.core.scheduler.Scheduler;

/** The two ends of a test. Closing it checks that nothing has leaked. */
public final class ConnectionFixture implements AutoCloseable {
    public final MeterRegistry meters = new SimpleMeterRegistry();
    public final Rdma serverSide;
    public final Rdma clientSide;

    private final MeterRegistry serverMeters;
    private final List<Disposable> opened = new CopyOnWriteArrayList<>();

    /** Both ends of a connection. */
    public record Pair(Connection server, Connection client) {}

    /** A region of the server's, and the client's way to it. */
    public record Shared(Region region, Grant grant, RemoteRegion remote) {}

    public ConnectionFixture(Setup setup) {
        this(setup, !setup.sharesOneRdma());
    }

    public ConnectionFixture(Setup setup, boolean anRdmaEach) {
        MeterRegistry registry = ServerProcess.isMultiprocess() ? ServerProcess.run(SimpleMeterRegistry::new) : meters;
        serverMeters = registry;
        serverSide = ServerProcess.run(() -> setup.build(registry));
        clientSide = anRdmaEach || ServerProcess.isMultiprocess() ? setup.build(meters) : serverSide;
    }

    public <T extends Disposable> T keep(T disposable) {
        opened.add(disposable);
        return disposable;
    }

    /** Returns one more {@code Rdma} on the same meters, with or without native flush. */
    public Rdma another(boolean nativeFlush) {
        Rdma.Builder builder = Rdma.builder().meterRegistry(meters);
        return keep((nativeFlush ? builder : builder.disableNative(Verb.FLUSH)).build());
    }

    public Region keepRegion(Region region) {
        opened.add(region::close);
        return region;
    }

    public SlicePool pool(Rdma side, long capacity) {
        SlicePool pool = side.pool(capacity);
        opened.add(pool::close);
        return pool;
    }

    public Region region(Rdma side, long length) {
        return keepRegion(side.allocate(length));
    }

    public Region region(Rdma side, byte[] content) {
        Region region = region(side, content.length);
        region.put(0, content);
        return region;
    }

    public RdmaServer server() {
        Rdma rdma = serverSide;
        return Unhurried.server(ServerProcess.run(() -> RdmaServer.create(rdma)));
    }

    public RdmaClient client() {
        return Unhurried.client(clientSide);
    }

    public Listener listen(RdmaServer server) {
        return keep(await(server.bind(TestTransport.freeAddress())));
    }

    public Connection connect(Listener listener) {
        return keep(await(client().connect(listener.address())));
    }

    public Pair pair() {
        return pair(server(), client());
    }

    public Pair pair(RdmaServer server, RdmaClient client) {
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        Listener listener = listen(server.doOnConnection(accepted::complete));
        Connection connection = keep(await(client.connect(listener.address())));
        return new Pair(await(accepted), connection);
    }

    public Shared share(Pair pair, long length) {
        return share(pair, region(serverSide, length), Access.values());
    }

    public Shared share(Pair pair, Region region, Access... rights) {
        Grant grant = await(pair.server.expose(region, rights));
        return new Shared(region, grant, await(pair.client.remoteRegion(grant.descriptor())));
    }

    /** Returns the sum of the meters that have this name and these tags. */
    public long meter(String name, String... tags) {
        return find(name, tags).orElseThrow(() -> new AssertionError("There is no meter " + name + List.of(tags)));
    }

    private OptionalLong find(String name, String... tags) {
        MeterRegistry far = serverMeters;
        OptionalLong there = far == meters ? OptionalLong.empty() : ServerProcess.run(() -> sum(far, name, tags));
        return LongStream.concat(sum(meters, name, tags).stream(), there.stream())
                .reduce(Long::sum);
    }

    private static OptionalLong sum(MeterRegistry registry, String name, String... tags) {
        return registry.find(name).tags(tags).meters().stream()
                .mapToLong(meter -> (long) meter.measure().iterator().next().getValue())
                .reduce(Long::sum);
    }

    /** Returns once all that the client has sent so far, and that had credit, has been handled by the server. */
    public void settle(Pair pair) {
        // A grant is announced behind all else, and a revoke is answered behind all else.
        await(await(pair.client.expose(region(clientSide, 0), Access.READ)).revoke());
        await(await(pair.client.expose(region(clientSide, 0), Access.READ)).revoke());
    }

    /** Holds a connection's poller until the returned action runs. */
    public Runnable pause(Scheduler poller) {
        Semaphore resume = new Semaphore(0);
        CompletableFuture<Boolean> paused = new CompletableFuture<>();
        poller.schedule(() -> {
            paused.complete(true);
            try {
                assertThat(resume.tryAcquire(Checks.TIMEOUT.toSeconds(), TimeUnit.SECONDS))
                        .isTrue();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        });
        opened.add(0, resume::release);
        await(paused);
        return resume::release;
    }

    @Override
    public void close() {
        try {
            opened.forEach(Disposable::dispose);
            for (String gauge : List.of("rdma.connections.active", "rdma.poller.buffers", "rdma.memory.allocated")) {
                eventually(gauge + " is 0", () -> find(gauge).orElse(0) == 0);
            }
            eventually(
                    "only the spare buffers are registered",
                    () -> find("rdma.poller.memory").isEmpty()
                            || meter("rdma.memory.registered") == meter("rdma.poller.memory"));
        } finally {
            serverSide.dispose();
            clientSide.dispose();
        }
        await(serverSide.onDispose().then(clientSide.onDispose()));
    }
}
