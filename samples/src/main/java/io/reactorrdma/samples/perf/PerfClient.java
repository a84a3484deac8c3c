package io.reactorrdma.samples.perf;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import io.reactorrdma.samples.support.PingPong;
import io.reactorrdma.samples.support.Sizes;
import java.time.Duration;
import java.util.Optional;
import reactor.core.publisher.Mono;

/** Runs a {@link Plan} against a server, on a new connection each time. */
public final class PerfClient implements AutoCloseable {
    private static final Duration READY_TIMEOUT = Duration.ofMinutes(2);

    private final Rdma rdma;
    private final RdmaClient client;
    private final Address address;
    private final Plan plan;
    private final Payloads payloads;

    public PerfClient(Rdma rdma, RdmaClient client, Address address, Plan plan) {
        this.rdma = rdma;
        this.client = client;
        this.address = address;
        this.plan = plan;
        payloads = new Payloads(rdma, plan.size());
    }

    /** Returns a connection whose server is ready for a plan. */
    public static Connection connect(RdmaClient client, Address address, Plan plan) {
        Connection connection =
                plan.describeTo(client.maxMessageSize(Sizes.MAX_SIZE)).connectNow(address);
        Message ready =
                connection.receive().next().timeout(READY_TIMEOUT, Mono.empty()).block();
        Failure.require(ready != null, "The server at " + address + " did not get ready. Is it perf serve?");
        return connection;
    }

    public Result run(Duration duration) {
        return run(duration, new Style(plan.size() <= Payloads.SENT_FROM_HEAP, Optional.empty()));
    }

    public Result run(Duration duration, Style style) {
        Connection connection = connect(client, address, plan);
        Latencies latencies = new Latencies();
        Result result;
        if (plan.op() == Plan.Op.SEND) {
            result = time(
                    connection,
                    latencies,
                    plan.mode() == Plan.Mode.LATENCY
                            ? PingPong.run(connection, payloads, latencies, duration)
                            : MessageStream.run(connection, plan, payloads, latencies, duration, style));
        } else {
            RemoteRegion remote =
                    requireNonNull(connection.remoteRegion(Plan.REGION).block());
            try (OneSided load = new OneSided(rdma, remote, plan, payloads, latencies)) {
                result = time(connection, latencies, load.run(duration).subscribeOn(connection.scheduler()));
                load.checkRegion();
            }
        }
        connection.close().block();
        return result;
    }

    private Result time(Connection connection, Latencies latencies, Mono<Long> operations) {
        long start = System.nanoTime();
        long count = requireNonNull(operations.block());
        return new Result(connection.transport(), plan, latencies, count, System.nanoTime() - start);
    }

    @Override
    public void close() {
        payloads.close();
    }
}
