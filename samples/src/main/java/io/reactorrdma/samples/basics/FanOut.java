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
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import picocli.CommandLine.Command;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * One feed and many subscribers. Each says as it connects whether it needs every value, and so may hold the feed back,
 * or only the latest, and so never does.
 */
@Command(
        name = "fan-out",
        description = "A feed to 50 subscribers. A slow one gets the latest values, and delays nobody.")
public final class FanOut extends BothEnds {
    private static final int SUBSCRIBERS = 50;
    private static final int VALUES = 1000;
    private static final int WINDOW_BYTES = 4096;
    private static final Duration TICK = Duration.ofMillis(1);
    private static final Duration SLOW_WORK = Duration.ofMillis(200);

    @Override
    void run(Rdma serverSide, Rdma clientSide) {
        Flux<Message> feed = Flux.range(1, VALUES)
                .delayElements(TICK)
                .map(value -> Message.of(value.toString()))
                .publish()
                .autoConnect(SUBSCRIBERS);
        // Dropping here shields the feed, even from a subscriber whose whole process has stopped.
        Listener server = RdmaServer.create(serverSide)
                .handle(connection -> connection.send(wantsLatest(connection) ? feed.onBackpressureLatest() : feed))
                .bindNow(address);

        RdmaClient client = RdmaClient.create(clientSide).receiveWindow(WINDOW_BYTES);
        List<Integer> slowSaw = new CopyOnWriteArrayList<>();
        // Dropping here too keeps the window empty. Otherwise stale values would queue in it, to be worked through.
        Flux<Integer> slow = values(client.metadata("wants", "latest"), server)
                .onBackpressureLatest()
                .concatMap(value -> Mono.just(value).delayElement(SLOW_WORK), 0) // takes none ahead
                .doOnNext(slowSaw::add);

        List<Integer> all = IntStream.rangeClosed(1, VALUES).boxed().toList();
        Mono<Integer> others = Flux.range(1, SUBSCRIBERS - 1)
                .flatMap(subscriber -> values(client, server).collectList(), SUBSCRIBERS)
                .doOnNext(got -> Failure.require(got.equals(all), "A subscriber did not get every value in order."))
                .then(Mono.fromSupplier(slowSaw::size));

        int handledByThen =
                requireNonNull(Mono.zip(others, slow.count()).block()).getT1();

        System.out.println((SUBSCRIBERS - 1) + " subscribers had all " + VALUES
                + " values when the slow one had handled " + handledByThen);
        System.out.println("the slow one saw " + slowSaw);
        Failure.require(slowSaw.equals(slowSaw.stream().sorted().distinct().toList()), "Its values do not rise.");
        Failure.require(slowSaw.contains(VALUES), "It missed the last value.");
        Failure.require(slowSaw.size() < VALUES, "It skipped nothing.");
    }

    private static boolean wantsLatest(Connection connection) {
        return "latest".equals(connection.metadata().get("wants"));
    }

    /** Each subscription has a connection of its own. */
    private static Flux<Integer> values(RdmaClient client, Listener server) {
        return Flux.usingWhen(client.connect(server.address()), Connection::receive, Connection::close)
                .map(message -> Integer.parseInt(message.asString()));
    }
}
