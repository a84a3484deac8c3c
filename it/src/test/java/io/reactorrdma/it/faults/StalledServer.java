package io.reactorrdma.it.faults;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** A server whose handlers take nothing until a line of input. Each then answers with the count of its messages. */
final class StalledServer {
    private StalledServer() {}

    public static void main(String[] arguments) throws IOException {
        Sinks.Empty<Void> resume = Sinks.empty();
        Mono<Void> resumed = resume.asMono();
        System.out.println(Unhurried.server(Rdma.builder().build())
                .handle(c -> resumed.then(c.receive().count()).flatMap(count -> c.send(Message.of(count.toString()))))
                .bindNow(TestTransport.freeAddress())
                .address());
        System.in.read();
        resume.tryEmitEmpty();
        System.in.readAllBytes();
    }
}
