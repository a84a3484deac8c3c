package io.reactorrdma.bench.worker;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.SlicePool;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/** Short-lived grants: the client exposes a pooled slice, the server reads it and says so, and the client revokes. */
final class Grants {
    private static final Message DONE = Message.of(new byte[0]);

    private Grants() {}

    static Listener serve(Rdma rdma, Address address) {
        return RdmaServer.create(rdma)
                .handle(c -> c.send(c.receive()
                        .concatMap(descriptor -> c.remoteRegion(descriptor.asByteArray()))
                        .concatMap(remote -> remote.read(0, (int) remote.length()))
                        .index((sequence, bytes) -> {
                            Payloads.require(bytes.getLong(0) == sequence, sequence);
                            return DONE;
                        })))
                .bindNow(address);
    }

    static Sample run(Rdma rdma, Address address, Work work, Duration duration) {
        Connection c = RdmaClient.create(rdma).connectNow(address);
        Latencies latencies = new Latencies();
        AtomicLong count = new AtomicLong();
        try (SlicePool pool = rdma.pool(1 << 20)) {
            long start = System.nanoTime();
            AtomicLong last = new AtomicLong(start);
            pool.withSlice(work.size(), slice -> {
                        slice.putLong(0, count.getAndIncrement());
                        return c.expose(slice, Access.READ)
                                .flatMap(grant -> c.send(Message.wrap(grant.descriptor()))
                                        .then(c.receive().next())
                                        .then(grant.revoke()));
                    })
                    .repeat(() -> {
                        long now = System.nanoTime();
                        latencies.record(now - last.getAndSet(now));
                        return now - start < duration.toNanos();
                    })
                    .blockLast();
            return Sample.of(latencies, count.get(), start);
        } finally {
            c.close().block();
        }
    }
}
