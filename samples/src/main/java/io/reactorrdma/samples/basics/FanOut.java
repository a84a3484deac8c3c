package io.reactorrdma.samples.basics;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.samples.support.Failure;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * One feed and many subscribers. {@code trySend} never waits, so only a subscriber that is far behind misses
 * values.
 */
@Command(name = "fan-out", description = "A feed to 50 subscribers. One that stalls misses values, and delays nobody.")
public final class FanOut extends BothEnds {
    private static final int SUBSCRIBERS = 50;
    private static final int VALUES = 1000;
    /** It holds about 60 of these values, and the server keeps about as many more. */
    private static final int SMALL_WINDOW = 4096;

    private static final Duration TICK = Duration.ofMillis(1);

    @Override
    void run(Rdma serverSide, Rdma clientSide) {
        Flux<Message> feed = Flux.range(1, VALUES)
                .delayElements(TICK)
                .map(value -> Message.of(value.toString()))
                .publish()
                .autoConnect(SUBSCRIBERS);
        AtomicInteger dropped = new AtomicInteger();
        Listener server = RdmaServer.create(serverSide)
                .handle(connection -> feed.filter(value -> !connection.trySend(value))
                        .doOnNext(value -> dropped.incrementAndGet())
                        .then())
                .bindNow(address);

        RdmaClient client = RdmaClient.create(clientSide);
        Connection stalled = client.receiveWindow(SMALL_WINDOW).connectNow(server.address());
        List<Integer> all = IntStream.rangeClosed(1, VALUES).boxed().toList();
        Flux.range(1, SUBSCRIBERS - 1)
                .flatMap(subscriber -> client.connect(server.address()).flatMap(FanOut::values), SUBSCRIBERS)
                .doOnNext(got -> Failure.require(got.equals(all), "A subscriber did not get every value in order."))
                .blockLast();
        System.out.println((SUBSCRIBERS - 1) + " subscribers had all " + VALUES + " values while one took none");

        List<Integer> late = requireNonNull(values(stalled).block());
        System.out.println("that one then got " + late.size() + ", and had missed " + dropped);
        Failure.require(late.size() + dropped.get() == VALUES, "A value that trySend accepted is missing.");
    }

    private static Mono<List<Integer>> values(Connection connection) {
        return connection
                .receive()
                .map(message -> Integer.parseInt(message.asString()))
                .collectList();
    }
}
