package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.perf.PerfClient;
import io.reactorrdma.samples.perf.Plan;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Patient;
import io.reactorrdma.samples.support.Payloads;
import io.reactorrdma.samples.support.PingPong;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Round trips to {@code ./run perf}'s server, in ways other than one after another on the poller. */
final class Echoes {
    private final Payloads payloads;
    private final Duration duration;
    private final Latencies latencies = new Latencies();
    private final long startNanos = System.nanoTime();
    private long sent;
    private long received;

    private Echoes(Payloads payloads, Duration duration) {
        this.payloads = payloads;
        this.duration = duration;
    }

    static Sample run(Rdma rdma, Address address, Work work, Duration duration) {
        Plan plan = Plan.of(Plan.Op.SEND, work.size(), Plan.Mode.LATENCY);
        List<Connection> all = Stream.generate(() -> PerfClient.connect(Patient.client(rdma), address, plan))
                .limit(work.kind() == Work.Kind.FIXED_RATE ? 1 : work.count())
                .toList();
        try (Payloads payloads = new Payloads(rdma, work.size())) {
            Echoes echoes = new Echoes(payloads, duration);
            long count =
                    switch (work.kind()) {
                        case BLOCKING, THREAD_ROUND_TRIP -> echoes.blocking(all.get(0));
                        case FIXED_RATE -> echoes.atRate(all.get(0), work.count());
                        case AMONG_IDLE -> echoes.onEach(all.subList(0, 1));
                        default -> echoes.onEach(all);
                    };
            return Sample.of(echoes.latencies, count, echoes.startNanos);
        } finally {
            Flux.fromIterable(all).flatMap(Connection::close).blockLast();
        }
    }

    private long onEach(List<Connection> connections) {
        return requireNonNull(Flux.fromIterable(connections)
                .flatMap(c -> PingPong.run(c, payloads, latencies, duration), connections.size())
                .reduce(0L, Long::sum)
                .block());
    }

    private long check(Slice echo) {
        payloads.check(echo, received);
        return received++;
    }

    private long blocking(Connection connection) {
        Mono<Long> reply = connection.receive(this::check).next();
        for (long now = startNanos; now - startNanos < duration.toNanos(); ) {
            long before = now;
            connection.send(payloads.message(sent++)).then(reply).block();
            now = System.nanoTime();
            latencies.record(now - before);
        }
        return received;
    }

    /** Each is timed from when it was due, so a stall counts against all that it holds up. */
    private long atRate(Connection connection, int perSecond) {
        long gap = 1_000_000_000L / perSecond;
        long total = Math.max(1, duration.toNanos() / gap);
        long first = System.nanoTime() + 1_000_000;
        Scheduler poller = connection.scheduler();
        poller.schedule(new Runnable() {
            @Override
            public void run() {
                long now = System.nanoTime();
                while (sent < total && now - (first + sent * gap) >= 0 && connection.trySend(payloads.message(sent))) {
                    sent++;
                }
                if (sent < total && !connection.isDisposed()) {
                    poller.schedule(this);
                }
            }
        });
        connection
                .receive(this::check)
                .doOnNext(number -> latencies.record(System.nanoTime() - (first + number * gap)))
                .take(total)
                .blockLast();
        return total;
    }
}
