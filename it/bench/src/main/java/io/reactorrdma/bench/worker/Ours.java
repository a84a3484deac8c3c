package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.perf.PerfClient;
import io.reactorrdma.samples.perf.PerfServer;
import io.reactorrdma.samples.perf.Plan;
import io.reactorrdma.samples.perf.Result;
import io.reactorrdma.samples.perf.Style;
import io.reactorrdma.samples.support.Patient;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/** This library, through {@code ./run perf}'s own client and server where they do the work. */
final class Ours implements Driver {
    private final Rdma rdma;
    private final RdmaServer server;
    private final RdmaClient client;
    private final String address;
    private final Map<Boolean, Listener> listeners = new HashMap<>();
    private @Nullable Scheduler thread;

    Ours(String address, Rdma.Builder builder, @Nullable Keys keys) {
        rdma = builder.build();
        server = keys == null ? Patient.server(rdma) : Patient.server(rdma).secure(keys.context());
        client = keys == null ? Patient.client(rdma) : Patient.client(rdma).secure(keys.context());
        this.address = address;
    }

    static Address free(String address) {
        return Address.parse(address.equals("shm") ? "shm://bench-" + UUID.randomUUID() : address);
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        Listener listener = listeners.computeIfAbsent(
                work.kind() == Work.Kind.GRANT,
                grants -> grants ? Grants.serve(rdma, free(address)) : PerfServer.bind(rdma, server, free(address)));
        listening.accept(listener.address().toString());
    }

    @Override
    public Sample run(Work work, String peer, Duration duration) {
        Address target = Address.parse(peer);
        return switch (work.kind()) {
            case ROUND_TRIP -> perf(target, Plan.Op.SEND, work, Plan.Mode.LATENCY, duration);
            case STREAM -> stream(target, work, duration, new Style(false, Optional.empty()));
            case ENCODED_STREAM -> stream(target, work, duration, new Style(true, Optional.empty()));
            case THREAD_STREAM -> stream(target, work, duration, new Style(true, Optional.of(applicationThread())));
            case THREAD_ROUND_TRIP ->
                requireNonNull(Mono.fromSupplier(() -> Echoes.run(rdma, target, work, duration))
                        .subscribeOn(applicationThread())
                        .block());
            case WRITE -> perf(target, Plan.Op.WRITE, work, Plan.Mode.THROUGHPUT, duration);
            case READ -> perf(target, Plan.Op.READ, work, Plan.Mode.THROUGHPUT, duration);

            case REQUESTS, VIRTUAL_REQUESTS, RANGES ->
                throw new IllegalArgumentException(work + " has a driver of its own");
            case GRANT -> Grants.run(rdma, target, work, duration);
            case HEAP_OF_MESSAGE, HEAP_OF_MONO, HEAP_OF_ATOMIC -> HeapUse.run(rdma, free(address), work, duration);
            case BLOCKING, FIXED_RATE, AMONG_IDLE, ALL_BUSY -> Echoes.run(rdma, target, work, duration);
        };
    }

    private Scheduler applicationThread() {
        if (thread == null) {
            thread = Schedulers.fromExecutorService(Executors.newSingleThreadExecutor());
            thread.schedule(() -> Worker.pin(Integer.getInteger(Worker.OTHER_CPU)));
        }
        return thread;
    }

    private Sample stream(Address target, Work work, Duration duration, Style style) {
        try (PerfClient perf =
                new PerfClient(rdma, client, target, Plan.of(Plan.Op.SEND, work.size(), Plan.Mode.THROUGHPUT))) {
            return sampleOf(perf.run(duration, style));
        }
    }

    private Sample perf(Address target, Plan.Op op, Work work, Plan.Mode mode, Duration duration) {
        try (PerfClient perf = new PerfClient(rdma, client, target, Plan.of(op, work.size(), mode))) {
            return sampleOf(perf.run(duration));
        }
    }

    private static Sample sampleOf(Result result) {
        return new Sample(result.latencies().microsAt(50), result.latencies().microsAt(99), result.perSecond());
    }
}
