package io.reactorrdma.samples.support;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.memory.Slice;
import java.time.Duration;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Times messages to a peer that echoes them, one at a time, with both ends of the loop on the poller. */
public final class PingPong {
    private final Payloads payloads;
    private final Latencies latencies;
    private final long endNanos;
    private long sentNanos;
    private long count;

    private PingPong(Payloads payloads, Latencies latencies, Duration duration) {
        this.payloads = payloads;
        this.latencies = latencies;
        endNanos = System.nanoTime() + duration.toNanos();
    }

    /** Emits how many round trips there were. */
    public static Mono<Long> run(Connection connection, Payloads payloads, Latencies latencies, Duration duration) {
        return Mono.defer(() -> new PingPong(payloads, latencies, duration).run(connection))
                .subscribeOn(connection.scheduler());
    }

    private Mono<Long> run(Connection connection) {
        sentNanos = System.nanoTime();
        Flux<Message> pings = connection
                .receive(this::onEcho)
                .takeWhile(next -> sentNanos - endNanos < 0)
                .startWith(payloads.message(0));
        return connection.send(pings).then(Mono.fromSupplier(() -> count));
    }

    private Message onEcho(Slice echo) {
        payloads.check(echo, count++);
        long now = System.nanoTime();
        latencies.record(now - sentNanos);
        sentNanos = now;
        return payloads.message(count);
    }
}
