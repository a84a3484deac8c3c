package io.reactorrdma.internal.metrics;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.Kind;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.info.RdmaStatus;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.reactive.Recorder;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.memory.Flush;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/** What watches the connections of one {@code Rdma}. */
public final class MicrometerRecorder implements Recorder {
    /** Where Micrometer's context propagation, and so Spring, keeps the current observation. */
    private static final String PARENT = "micrometer.observation";

    private final String name;
    private final PollerGroup pollers;
    private final @Nullable Meters meters;
    private final @Nullable Meters timing;
    private final ObservationRegistry observations;
    private final RequesterCounters requesters = new RequesterCounters();

    public MicrometerRecorder(
            String name,
            PollerGroup pollers,
            @Nullable MeterRegistry registry,
            boolean histograms,
            ObservationRegistry observations) {
        this.name = name;
        this.pollers = pollers;
        this.observations = observations;
        meters = registry == null ? null : new Meters(registry, name, pollers, requesters);
        timing = histograms ? meters : null;
    }

    public RdmaStatus status() {
        Map<Transport, Long> connections = new LinkedHashMap<>();
        long lag = 0;
        for (PollerContext pollerContext : pollers.all()) {
            lag = Math.max(lag, pollerContext.poller().lag().currentNanos());
            for (Transport transport : Transport.values()) {
                connections.merge(transport, pollerContext.counters(transport).connected(), Long::sum);
            }
        }
        return new Status(
                Map.copyOf(connections),
                Duration.ofNanos(lag),
                pollers.outages().subjects());
    }

    private record Status(Map<Transport, Long> connections, Duration pollerLag, List<String> outages)
            implements RdmaStatus {}

    @Override
    public void onConnection(Connection connection) {
        if (meters != null) {
            meters.follow(connection);
        }
    }

    public Mono<Connection> observeConnect(Mono<Connection> connect, Address address) {
        if (observations.isNoop()) {
            return connect;
        }
        return observe(
                observation -> connect,
                "rdma.connect",
                Observation.Context::new,
                observation -> observation
                        .lowCardinalityKeyValue("scheme", address.scheme())
                        .lowCardinalityKeyValue("transport", "none")
                        .highCardinalityKeyValue("address", address.toString()),
                (observation, connection) -> observation.lowCardinalityKeyValue(
                        "transport", connection.transport().toString()));
    }

    @Override
    public <T> Mono<T> observeFlush(Mono<T> operation, Connection connection, RemoteRegion region, Flush flush) {
        if (observations.isNoop()) {
            return operation;
        }
        return observe(
                observation -> operation,
                "rdma.flush",
                Observation.Context::new,
                describing(connection)
                        .andThen(observation -> observation
                                .lowCardinalityKeyValue("flush", Meters.tagOf(flush))
                                .lowCardinalityKeyValue(
                                        "method",
                                        region.flushMethod(flush)
                                                .map(Meters::tagOf)
                                                .orElse("none"))),
                (observation, value) -> {});
    }

    @Override
    public Mono<Message> observeRequest(Connection connection, Function<Map<String, String>, Mono<Message>> request) {
        if (observations.isNoop()) {
            return request.apply(Map.of());
        }
        return Mono.defer(() -> {
            Map<String, String> carrier = new LinkedHashMap<>();
            SenderContext<Map<String, String>> sender =
                    new SenderContext<>((ignored, key, value) -> carrier.put(key, value), Kind.CLIENT);
            sender.setCarrier(carrier);
            return observe(
                    observation -> request.apply(carrier),
                    "rdma.request",
                    () -> sender,
                    describing(connection),
                    (observation, reply) -> {});
        });
    }

    @Override
    public Mono<Message> observeResponse(Mono<Message> reply, Connection connection, Map<String, String> traceContext) {
        if (observations.isNoop()) {
            return reply;
        }
        ReceiverContext<Map<String, String>> receiver = new ReceiverContext<>(Map::get, Kind.SERVER);
        receiver.setCarrier(traceContext);
        return observe(
                observation -> reply.contextWrite(Context.of(PARENT, observation)),
                "rdma.respond",
                () -> receiver,
                describing(connection),
                (observation, value) -> {});
    }

    private static Consumer<Observation> describing(Connection connection) {
        return observation -> observation
                .lowCardinalityKeyValue("transport", connection.transport().toString())
                .highCardinalityKeyValue("address", connection.remoteAddress().toString());
    }

    public RequesterCounters requesters() {
        return requesters;
    }

    /** An observation stops before the subscriber hears of the end, and a handler that throws then loses no value. */
    private <T> Mono<T> observe(
            Function<Observation, Mono<T>> operation,
            String what,
            Supplier<Observation.Context> kind,
            Consumer<Observation> describe,
            BiConsumer<Observation, T> onValue) {
        return Mono.deferContextual(context -> {
            Observation observation = Observation.createNotStarted(what, kind, observations);
            describe.accept(observation.lowCardinalityKeyValue("name", name));
            context.<Observation>getOrEmpty(PARENT).ifPresent(observation::parentObservation);
            if (!observation.isNoop()) {
                observation.getContext().put(ContextView.class, context);
            }
            observation.start();
            AtomicBoolean stopped = new AtomicBoolean();
            Consumer<String> stop = outcome -> {
                if (!stopped.getAndSet(true)) {
                    SafeRunner.run(observation.lowCardinalityKeyValue("outcome", outcome)::stop);
                }
            };
            return operation
                    .apply(observation)
                    .doOnNext(value -> onValue.accept(observation, value))
                    .doOnSuccess(value -> stop.accept("success"))
                    .doOnError(error -> {
                        SafeRunner.run(() -> observation.error(error));
                        stop.accept("error");
                    })
                    .doOnCancel(() -> stop.accept("cancelled"));
        });
    }

    @Override
    public <T> Mono<T> time(Mono<T> operation, Transport transport, String what) {
        if (timing == null) {
            return operation;
        }
        Timer timer = timing.latency(transport, what);
        return Mono.defer(() -> {
            long start = System.nanoTime();
            return operation.doOnSuccess(value -> timer.record(System.nanoTime() - start, TimeUnit.NANOSECONDS));
        });
    }

    public void remove() {
        if (meters != null) {
            meters.remove();
        }
    }
}
