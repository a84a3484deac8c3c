package io.reactorrdma.samples.basics;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.Requester;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.support.Failure;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import picocli.CommandLine.Command;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Request and response with two servers, which are restarted one after the other while the requests go on. */
@Command(name = "cache", description = "Two cache servers are restarted under load. No request is lost or repeated.")
public final class Cache extends BothEnds {
    private static final int CALLERS = 16;
    private static final int KEYS = 100;
    /** A server has this many before the next step. */
    private static final int REQUESTS_PER_STEP = 200;

    private static final Duration DATABASE_DELAY = Duration.ofMillis(2);
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final AtomicLong performed = new AtomicLong();

    /** A server keeps what it has looked up. */
    private final class Server {
        final Map<String, Message> values = new ConcurrentHashMap<>();
        final AtomicInteger requests = new AtomicInteger();
        final Sinks.Empty<Void> inUse = Sinks.empty();
        final Listener listener;

        Server(Rdma rdma, String at) {
            listener = RdmaServer.create(rdma).handle(c -> c.respond(this::get)).bindNow(at);
        }

        private Mono<Message> get(Message request) {
            performed.incrementAndGet();
            if (requests.incrementAndGet() == REQUESTS_PER_STEP) {
                inUse.tryEmitEmpty();
            }
            String key = request.asString();
            return Mono.justOrEmpty(values.get(key))
                    .switchIfEmpty(Mono.delay(DATABASE_DELAY)
                            .map(tick -> Message.of(valueOf(key)))
                            .doOnNext(value -> values.put(key, value)));
        }
    }

    private static String valueOf(String key) {
        return "the value of " + key;
    }

    @Override
    void run(Rdma serverSide, Rdma clientSide) {
        List<Server> servers = List.of(new Server(serverSide, address), new Server(serverSide, another(address)));
        Requester cache = RdmaClient.create(clientSide)
                .requester(
                        servers.get(0).listener.address(),
                        servers.get(1).listener.address());

        AtomicBoolean goesOn = new AtomicBoolean(true);
        CompletableFuture<Long> answered = Flux.range(0, CALLERS)
                .flatMap(caller -> Mono.defer(() -> lookUp(cache)).repeat(goesOn::get))
                .count()
                .toFuture();

        for (Server old : servers) {
            old.inUse.asMono().block(PATIENCE);
            old.listener.close(PATIENCE).block();
            new Server(serverSide, old.listener.address().toString())
                    .inUse
                    .asMono()
                    .block(PATIENCE);
            System.out.println("restarted " + old.listener.address() + " after " + old.requests + " requests");
        }

        goesOn.set(false);
        long count = requireNonNull(Mono.fromFuture(answered).block(PATIENCE));
        cache.close().block();
        System.out.println(count + " requests answered, " + performed + " performed");
        Failure.require(count == performed.get(), "A request was performed twice.");
    }

    private static Mono<String> lookUp(Requester cache) {
        String key = "key " + ThreadLocalRandom.current().nextInt(KEYS);
        return cache.request(Message.of(key))
                .timeout(PATIENCE)
                .map(Message::asString)
                .doOnNext(value -> Failure.require(value.equals(valueOf(key)), "A reply is of another request."));
    }

    private static String another(String address) {
        return Address.parse(address).scheme().equals("shm")
                ? address.strip() + "-2"
                : address.strip().replaceFirst(":\\d+(?=$|[/?])", ":0");
    }
}
