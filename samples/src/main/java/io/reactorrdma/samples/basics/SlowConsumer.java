package io.reactorrdma.samples.basics;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.samples.support.Failure;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import picocli.CommandLine.Command;
import reactor.core.publisher.Flux;

/** Backpressure across a connection: the consumer's demand paces a producer that could go much faster. */
@Command(name = "slow-consumer", description = "A stream whose slow consumer holds the producer back.")
public final class SlowConsumer extends BothEnds {
    private static final int MESSAGES = 1000;
    private static final int MESSAGE_BYTES = 16 << 10;
    private static final int WINDOW_BYTES = 8 * MESSAGE_BYTES;
    private static final Duration WORK = Duration.ofMillis(1);

    /** The window, and room for what {@code send} requests ahead of it. */
    private static final int MAX_LEAD = 64;

    private final AtomicInteger produced = new AtomicInteger();

    @Override
    void run(Rdma serverSide, Rdma clientSide) {
        Flux<Message> stream = Flux.range(1, MESSAGES).doOnNext(produced::set).map(SlowConsumer::encode);
        Listener server = RdmaServer.create(serverSide)
                .handle(connection -> connection.send(stream))
                .bindNow(address);

        // The window is how much this end takes in without demand. When it is full, the producer is asked for no more.
        Connection connection =
                RdmaClient.create(clientSide).receiveWindow(WINDOW_BYTES).connectNow(server.address());
        Iterable<Integer> numbers = connection
                .receive()
                .map(message -> message.asByteBuffer().getInt())
                .delayElements(WORK) // stands for slow work; what blocks belongs behind publishOn
                .toIterable(1);

        int consumed = 0;
        int longestLead = 0;
        for (int number : numbers) {
            Failure.require(number == ++consumed, "Message " + number + " came in place of " + consumed + ".");
            int made = produced.get();
            longestLead = Math.max(longestLead, made - consumed);
            if (consumed % (MESSAGES / 5) == 0) {
                System.out.printf("consumed %4d, produced %4d%n", consumed, made);
            }
        }
        connection.close().block();

        Failure.require(consumed == MESSAGES, "Only " + consumed + " of " + MESSAGES + " messages came.");
        Failure.require(longestLead <= MAX_LEAD, "The producer ran " + longestLead + " messages ahead.");
        System.out.println("all " + consumed + " came in order; the producer was at most " + longestLead + " ahead");
    }

    private static Message encode(int number) {
        return Message.of(ByteBuffer.allocate(MESSAGE_BYTES).putInt(0, number));
    }
}
