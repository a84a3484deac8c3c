package io.reactorrdma.samples.perf;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Payloads;
import io.reactorrdma.samples.support.Sizes;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Serves each client what its {@link Plan} needs. An empty message says that it is ready. */
public final class PerfServer {
    private static final Message ACKNOWLEDGEMENT = Message.of(new byte[0]);

    private final Rdma rdma;
    private final Connection connection;
    private final Plan plan;
    private long received;

    private PerfServer(Rdma rdma, Connection connection) {
        this.rdma = rdma;
        this.connection = connection;
        plan = Plan.of(connection);
    }

    public static Listener bind(Rdma rdma, RdmaServer server, Address address) {
        return server.maxMessageSize(Sizes.MAX_SIZE)
                .handle(connection -> new PerfServer(rdma, connection).serve())
                .bindNow(address);
    }

    private Mono<Void> serve() {
        // Large payloads take time to make, which the poller does not have.
        return Mono.using(() -> new Payloads(rdma, plan.size()), this::serveWith)
                .subscribeOn(Schedulers.boundedElastic());
    }

    private Mono<Void> serveWith(Payloads payloads) {
        if (plan.op() != Plan.Op.SEND) {
            return exposeRegion(payloads);
        }
        return connection
                .send(ACKNOWLEDGEMENT)
                .then(plan.mode() == Plan.Mode.LATENCY ? echo(payloads) : takeStream(payloads));
    }

    private Mono<Void> echo(Payloads payloads) {
        return connection.send(connection.receive(ping -> {
            payloads.check(ping, received);
            return payloads.message(received++);
        }));
    }

    private Mono<Void> takeStream(Payloads payloads) {
        Flux<Boolean> checked = connection.receive(message -> {
            payloads.check(message, received);
            return !plan.times(received++) || connection.trySend(ACKNOWLEDGEMENT);
        });
        // Not then(), which looks for a discard hook for every element that it drops.
        return checked.all(acknowledged -> acknowledged).flatMap(all -> {
            Failure.require(all, "The client takes no acknowledgements.");
            return connection.send(Message.of(Long.toString(received)));
        });
    }

    private Mono<Void> exposeRegion(Payloads payloads) {
        boolean byDevice = plan.op().isAtomic()
                && connection.transport() == Transport.VERBS
                && connection.capabilities().isNative(Verb.FETCH_AND_ADD)
                && connection.capabilities().isNative(Verb.EXPOSE);
        return Mono.using(
                () -> rdma.allocate(plan.size(), byDevice ? Region.Atomics.DEVICE : Region.Atomics.CPU), region -> {
                    if (plan.op() == Plan.Op.READ) {
                        region.put(0, payloads.slice(0));
                    }
                    return connection
                            .expose(
                                    Plan.REGION,
                                    region,
                                    Access.READ,
                                    plan.op().isAtomic() ? Access.ATOMIC : Access.WRITE)
                            .then(connection.send(ACKNOWLEDGEMENT))
                            .thenMany(connection.notifications())
                            .all(immediate -> immediate == (int) received++)
                            .doOnNext(inOrder -> Failure.require(inOrder, "An immediate came out of order."))
                            .then();
                });
    }
}
