package io.reactorrdma.it.hosts;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.time.Duration;
import reactor.util.retry.Retry;

/** A client that connects to its argument again and again, and says when it has and why it had to. */
final class Reconnecting {
    private Reconnecting() {}

    public static void main(String[] arguments) throws IOException {
        Unhurried.client(Rdma.shared())
                .heartbeatTimeout(Checks.PATIENCE)
                .connectTimeout(Checks.PATIENCE)
                .connect(arguments[0])
                .flatMap(c -> c.send(Message.of("connected"))
                        .thenMany(c.receive())
                        .doOnNext(echo -> System.out.println("* " + echo.asString()))
                        .doOnError(error -> System.out.println("* " + error))
                        .then())
                .retryWhen(Retry.fixedDelay(Long.MAX_VALUE, Duration.ofMillis(100)))
                .subscribe();
        System.in.readAllBytes();
    }
}
