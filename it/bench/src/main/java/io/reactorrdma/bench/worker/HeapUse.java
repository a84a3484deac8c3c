package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.samples.support.Payloads;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Counts what a poller allocates for each operation. Both ends are in this process, each on a poller of its own. */
final class HeapUse {
    private static final int OPERATIONS = 50_000;
    private static final int MESSAGES = 2_000_000;

    private HeapUse() {}

    /** Subscribes again as each one ends, and allocates nothing itself. */
    private static final class Loop implements CoreSubscriber<Object> {
        private final Supplier<Mono<?>> operation;
        private final CompletableFuture<Boolean> done = new CompletableFuture<>();
        private int left = OPERATIONS;

        Loop(Supplier<Mono<?>> operation) {
            this.operation = operation;
        }

        @Override
        public void onSubscribe(Subscription subscription) {
            subscription.request(1);
        }

        @Override
        public void onNext(Object value) {}

        @Override
        public void onError(Throwable error) {
            done.completeExceptionally(error);
        }

        @Override
        public void onComplete() {
            if (left-- == 0) {
                done.complete(true);
            } else {
                operation.get().subscribe(this);
            }
        }
    }

    static Sample run(Rdma rdma, Address address, Work work, Duration duration) {
        Rdma other = Rdma.builder().build();
        CompletableFuture<Connection> accepted = new CompletableFuture<>();
        try (Payloads payloads = new Payloads(rdma, work.size())) {
            Listener listener =
                    RdmaServer.create(other).doOnConnection(accepted::complete).bindNow(address);
            Connection client = RdmaClient.create(rdma).connectNow(listener.address());
            Connection server = accepted.join();
            server.expose("memory", other.allocate(work.size()), Access.values())
                    .block();
            server.receive(slice -> slice.length() > 0)
                    .all(filled -> filled)
                    .onErrorComplete()
                    .subscribe();
            RemoteRegion remote = requireNonNull(client.remoteRegion("memory").block());

            List<Supplier<Mono<?>>> operations =
                    switch (work.kind()) {
                        case HEAP_OF_ATOMIC ->
                            List.of(() -> remote.fetchAndAdd(0, 1000), () -> remote.compareAndSwap(0, 1, 2));
                        default ->
                            List.of(
                                    () -> client.send(payloads.message(0)),
                                    () -> remote.write(0, payloads.slice(0)),
                                    () -> remote.read(0, payloads.slice(0)),
                                    () -> remote.atomicWrite(0, 1),
                                    () -> remote.flush(Flush.VISIBLE));
                    };

            double most;
            long start = System.nanoTime();
            do {
                most = work.kind() == Work.Kind.HEAP_OF_MESSAGE
                        ? bytesOfMessage(client, server, payloads)
                        : operations.stream()
                                .mapToDouble(one -> bytesEach(client, one))
                                .max()
                                .orElseThrow();
            } while (System.nanoTime() - start < duration.toNanos());
            client.close().block();
            return new Sample(0, 0, most);
        } finally {
            other.dispose();
        }
    }

    private static double bytesEach(Connection client, Supplier<Mono<?>> operation) {
        long before = allocatedBy(client);
        Loop loop = new Loop(operation);
        client.scheduler().schedule(loop::onComplete);
        loop.done.join();
        return each(allocatedBy(client) - before, OPERATIONS);
    }

    /** At both ends. What a stream takes whatever its length, such as its first buffers, is left out. */
    private static double bytesOfMessage(Connection client, Connection server, Payloads payloads) {
        long once = bytesOfStream(client, server, payloads, MESSAGES);
        return each(Math.max(0, bytesOfStream(client, server, payloads, 2 * MESSAGES) - once), MESSAGES);
    }

    private static long bytesOfStream(Connection client, Connection server, Payloads payloads, int count) {
        long before = allocatedBy(client) + allocatedBy(server);
        client.send(Flux.fromIterable(Collections.nCopies(count, 0)), payloads::encode)
                .subscribeOn(client.scheduler())
                .block();
        return allocatedBy(client) + allocatedBy(server) - before;
    }

    /** To a tenth of a byte, below which is the measuring itself. */
    private static double each(long bytes, int count) {
        return Math.rint(10.0 * bytes / count) / 10;
    }

    private static long allocatedBy(Connection connection) {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        return requireNonNull(Mono.fromSupplier(threads::getCurrentThreadAllocatedBytes)
                .subscribeOn(connection.scheduler())
                .block());
    }
}
