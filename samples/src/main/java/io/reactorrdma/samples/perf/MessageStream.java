package io.reactorrdma.samples.perf;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import java.time.Duration;
import java.util.Arrays;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Sends messages as fast as the server takes them. It acknowledges some, which gives the round trip under load. */
final class MessageStream {

    private final Payloads payloads;
    private final Latencies latencies;
    private final long endNanos;
    private final Queue<Long> timedAtNanos = new ConcurrentLinkedQueue<>();
    /** The payloads from one timed message to the next. Those of two rounds make whole cycles. */
    private final Integer[][] rounds = new Integer[2][];

    private long sent;
    private boolean timeIsUp;

    private MessageStream(Plan plan, Payloads payloads, Latencies latencies, Duration duration) {
        int length = (int) plan.untimedMask() + 1;
        Arrays.setAll(
                rounds,
                round -> IntStream.range(0, length)
                        .mapToObj(i -> payloads.index((long) round * length + i))
                        .toArray(Integer[]::new));
        this.payloads = payloads;
        this.latencies = latencies;
        endNanos = System.nanoTime() + duration.toNanos();
    }

    /** Emits how many messages the server has checked. */
    static Mono<Long> run(
            Connection connection, Plan plan, Payloads payloads, Latencies latencies, Duration duration, Style style) {
        return Mono.defer(() -> new MessageStream(plan, payloads, latencies, duration).run(connection, style))
                .subscribeOn(connection.scheduler());
    }

    private Mono<Long> run(Connection connection, Style style) {
        Flux<Integer> onPoller = Flux.defer(this::nextRound).repeat(() -> !timeIsUp);
        Flux<Integer> indexes = style.emitter().map(onPoller::subscribeOn).orElse(onPoller);
        Mono<Void> sending = (style.encodes()
                        ? connection.send(indexes, payloads::encode)
                        : connection.send(indexes.map(payloads::message)))
                .then(connection.shutdownOutput());
        Mono<Long> count = connection
                .receive()
                .filter(this::isTheCount)
                .single()
                .map(message -> Long.parseLong(message.asString()))
                .doOnNext(received -> Failure.require(received == sent, "The server did not get every message."));
        return count.mergeWith(sending.cast(Long.class)).single();
    }

    private boolean isTheCount(Message reply) {
        if (reply.length() == 0) {
            latencies.record(System.nanoTime() - timedAtNanos.remove());
        }
        return reply.length() > 0;
    }

    private Flux<Integer> nextRound() {
        long now = System.nanoTime();
        timedAtNanos.add(now);
        timeIsUp = now - endNanos >= 0;
        Integer[] round = rounds[(int) (sent / rounds[0].length % 2)];
        sent += round.length;
        return Flux.fromArray(round);
    }
}
