package io.reactorrdma.samples.interop;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.memory.Region;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import reactor.core.publisher.Mono;

/** The two ends of rdma_server and rdma_client: 16 bytes each way. */
public final class OneMessage {
    private static final int LENGTH = 16;

    private OneMessage() {}

    private static Mono<Void> receive(Endpoint endpoint, Region buffer) {
        return endpoint.receive(buffer)
                .map(Completion::length)
                .doOnNext(length -> System.out.println("received " + length + " bytes"))
                .then();
    }

    /** Answers one message. */
    @Command(name = "rdma_server", description = "Answers rdma-core's rdma_client.")
    public static final class Server implements Runnable {
        @Mixin
        Target target = new Target();

        @Override
        public void run() {
            Region buffer = Rdma.shared().allocate(LENGTH);
            // The receive is subscribed first, so it is posted before the client can send.
            target.serveOne(endpoint -> Mono.when(receive(endpoint, buffer), endpoint.accept(Target.NO_DATA))
                    .then(endpoint.send(buffer)));
        }
    }

    /** Sends one message, and waits for the answer. */
    @Command(name = "rdma_client", description = "Calls rdma-core's rdma_server.")
    public static final class Client implements Runnable {
        @Mixin
        Target target = new Target();

        @Override
        public void run() {
            Region question = Rdma.shared().allocate(LENGTH);
            Endpoint endpoint = target.dial();
            // The server disconnects at once, which may be before our send has been acknowledged.
            Mono<Void> asked = endpoint.connect(Target.NO_DATA)
                    .then(endpoint.send(question).onErrorComplete());
            Mono.when(receive(endpoint, Rdma.shared().allocate(LENGTH)), asked).block();
            Rdma.shared().dispose();
        }
    }
}
