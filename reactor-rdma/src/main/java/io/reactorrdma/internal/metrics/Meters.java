package io.reactorrdma.internal.metrics;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.RmaMethod;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** The meters of one {@code Rdma}. But for the latencies they only read counters, at no cost to the data path. */
final class Meters {
    private static final Set<Verb> MOVE_NO_BYTES = EnumSet.of(Verb.FLUSH, Verb.EXPOSE, Verb.REVOKE);

    private final MeterRegistry registry;
    private final PollerGroup pollers;
    private final Tags common;
    private final List<Meter> meters = new ArrayList<>();
    private final Map<Transport, Map<String, Timer>> latencies = new EnumMap<>(Transport.class);
    private final Set<Connection> connections = ConcurrentHashMap.newKeySet();
    private volatile boolean removed;

    Meters(MeterRegistry registry, String name, PollerGroup pollers, RequesterCounters requesters) {
        this.registry = registry;
        this.pollers = pollers;
        Tags tags = Tags.of("name", name);
        common = tags;
        gauge(
                "rdma.memory.allocated",
                "bytes",
                "Memory in open regions",
                tags,
                pollers.memoryManager()::allocatedBytes);
        counter(
                "rdma.memory.syncs",
                null,
                "Rounds of making files and pmem durable",
                tags,
                pollers.memoryManager()::syncCount);
        MemoryBudget budget = pollers.memoryManager().budget();
        gauge("rdma.memory.budget.limit", "bytes", "The most that peers can make it hold", tags, budget::limit);
        for (MemoryBudget.Use use : MemoryBudget.Use.values()) {
            gauge(
                    "rdma.memory.budget.used",
                    "bytes",
                    "Memory that is held for peers, or promised to them",
                    tags.and("use", tagOf(use)),
                    () -> budget.used(use));
        }
        addRequesters(requesters, tags);
        for (Transport transport : Transport.values()) {
            latencies.put(transport, new ConcurrentHashMap<>());
            addOperations(transport, tags.and("transport", transport.toString()));
            addConnections(transport, tags.and("transport", transport.toString()));
            addRequests(transport, tags.and("transport", transport.toString()));
        }
        pollers.watch((poller, number) -> addPoller(poller, tags.and("poller", Integer.toString(number))));
    }

    private void addOperations(Transport transport, Tags tags) {
        for (Verb verb : Verb.values()) {
            addVerb(transport, verb, tags.and("operation", tagOf(verb)));
        }
        for (RmaMethod method : RmaMethod.values()) {
            counter(
                    "rdma.flushes.durable",
                    null,
                    "Durable flushes that succeeded",
                    tags.and("method", tagOf(method)),
                    sum(transport, counters -> counters.durableFlushes(method)));
        }
        for (Counters.Credit credit : Counters.Credit.values()) {
            counter(
                    "rdma.credit.stalls",
                    null,
                    "Times that a sender ran out of credit",
                    tags.and("credit", tagOf(credit)),
                    sum(transport, counters -> counters.stalls(credit)));
        }
    }

    private void addRequests(Transport transport, Tags tags) {
        for (Counters.Side side : Counters.Side.values()) {
            for (Counters.CallOutcome outcome : Counters.CallOutcome.values()) {
                counter(
                        "rdma.requests",
                        null,
                        "Requests that have ended",
                        tags.and("side", tagOf(side), "outcome", tagOf(outcome)),
                        sum(transport, counters -> counters.calls(side, outcome)));
            }
        }
    }

    private void addRequesters(RequesterCounters all, Tags tags) {
        gauge(
                "rdma.requester.connections",
                null,
                "Connections of requesters that take requests",
                tags,
                all.connections::sum);
        gauge("rdma.requester.waiting", null, "Requests that wait for a connection", tags, all.waiting::sum);
        counter("rdma.requester.failures", null, "Connects of requesters that failed", tags, all.failedConnects::sum);
        counter(
                "rdma.requester.retries",
                null,
                "Requests that were not performed, and were repeated",
                tags,
                all.retries::sum);
    }

    private void addConnections(Transport transport, Tags tags) {
        for (Counters.Refusal why : Counters.Refusal.values()) {
            counter(
                    "rdma.connections.refused",
                    null,
                    "Clients that a listener turned away",
                    tags.and("reason", tagOf(why)),
                    sum(transport, counters -> counters.refusals(why)));
        }
        gauge(
                "rdma.connections.active",
                null,
                "Connections and endpoints that are connected",
                tags,
                sum(transport, Counters::connected));
        gauge(
                "rdma.connections.pending",
                "bytes",
                "Messages that wait for the transport to take them",
                tags,
                () -> connections.stream()
                        .filter(connection -> connection.transport() == transport)
                        .mapToLong(Connection::pendingBytes)
                        .sum());
        counter(
                "rdma.connections.opened",
                null,
                "Connections and endpoints that have connected",
                tags,
                sum(transport, counters -> counters.opened));
        counter(
                "rdma.connections.aborted",
                null,
                "Connections that ended without a graceful close, and endpoints that failed",
                tags,
                sum(transport, counters -> counters.aborted));
        counter(
                "rdma.connections.fallbacks",
                null,
                "Connections and endpoints to an rdma:// address that took this transport for want of a better one",
                tags,
                sum(transport, counters -> counters.fallbacks));
        gauge(
                "rdma.memory.registered",
                "bytes",
                "Memory registered with the transport; on a device it is locked",
                tags,
                () -> pollers.memoryManager().registeredBytes(transport));
    }

    private void addVerb(Transport transport, Verb verb, Tags tags) {
        for (RmaMethod method : RmaMethod.values()) {
            boolean possible =
                    switch (method) {
                        case NATIVE -> true;
                        case EMULATED -> CapabilityFlags.of(verb) != 0;
                        case READ -> verb == Verb.FLUSH;
                    };
            if (possible) {
                counter(
                        "rdma.operations",
                        null,
                        "Operations that succeeded",
                        tags.and("method", tagOf(method)),
                        sum(transport, counters -> counters.operations(verb, method)));
            }
        }
        counter("rdma.errors", null, "Operations that failed", tags, sum(transport, counters -> counters.errors(verb)));
        if (!MOVE_NO_BYTES.contains(verb)) {
            counter("rdma.bytes", "bytes", "Payload moved", tags, sum(transport, counters -> counters.bytes(verb)));
        }
    }

    private void addPoller(PollerContext pollerContext, Tags tags) {
        Poller poller = pollerContext.poller();
        counter("rdma.poller.completions", null, "Completion entries dispatched", tags, poller::completionCount);
        counter("rdma.poller.tasks", null, "Tasks taken from the queue", tags, poller::taskCount);
        counter("rdma.poller.sleeps", null, "Times that the poller went to sleep", tags, poller::sleepCount);
        gauge("rdma.poller.buffers", null, "Receive and staging buffers in use", tags, pollerContext::buffersInUse);
        gauge(
                "rdma.poller.memory",
                "bytes",
                "Memory of those buffers and the spare ones",
                tags,
                pollerContext::bufferBytes);
        meters.add(TimeGauge.builder(
                        "rdma.poller.lag", poller.lag(), TimeUnit.NANOSECONDS, lag -> (double) lag.currentNanos())
                .description("How long the poller has now been kept from its loop")
                .tags(tags)
                .register(registry));
        meters.add(FunctionCounter.builder("rdma.poller.blocked", poller.lag(), lag -> lag.blockedNanos() / 1e9)
                .baseUnit("seconds")
                .description("Time for which the poller was kept from its loop for 10 ms or more")
                .tags(tags)
                .register(registry));
    }

    /** Counts what a connection has yet to send, until it ends. */
    void follow(Connection connection) {
        connections.add(connection);
        connection
                .onDispose()
                .doFinally(signal -> connections.remove(connection))
                .subscribe();
    }

    /** A histogram is many series, so each is registered only when it is first needed. */
    Timer latency(Transport transport, String operation) {
        Map<String, Timer> timers = requireNonNull(latencies.get(transport));
        Timer timer = timers.get(operation);
        if (timer == null) {
            timer = Timer.builder("rdma.latency")
                    .description("From the subscription of an operation to its success")
                    .tags(common.and("transport", transport.toString(), "operation", operation))
                    .publishPercentileHistogram()
                    .minimumExpectedValue(Duration.ofNanos(500))
                    .maximumExpectedValue(Duration.ofSeconds(1))
                    .register(registry);
            timers.put(operation, timer);
            if (removed) {
                registry.remove(timer);
            }
        }
        return timer;
    }

    /** Users know emulated operations by the tag "supplied". */
    static String tagOf(Enum<?> value) {
        return value == RmaMethod.EMULATED ? "supplied" : value.name().toLowerCase(Locale.ROOT);
    }

    private LongSupplier sum(Transport transport, ToLongFunction<Counters> reading) {
        return () -> pollers.all().stream()
                .map(pollerContext -> pollerContext.counters(transport))
                .mapToLong(reading)
                .sum();
    }

    /** A registry holds a meter's object weakly, so that is the pollers, which live as long as their Rdma. */
    private void counter(String name, @Nullable String unit, String description, Tags tags, LongSupplier reading) {
        meters.add(FunctionCounter.builder(name, pollers, ignored -> (double) reading.getAsLong())
                .baseUnit(unit)
                .description(description)
                .tags(tags)
                .register(registry));
    }

    private void gauge(String name, @Nullable String unit, String description, Tags tags, LongSupplier reading) {
        meters.add(Gauge.builder(name, pollers, ignored -> (double) reading.getAsLong())
                .baseUnit(unit)
                .description(description)
                .tags(tags)
                .register(registry));
    }

    void remove() {
        removed = true;
        latencies.values().forEach(timers -> timers.values().forEach(registry::remove));
        meters.forEach(registry::remove);
    }
}
