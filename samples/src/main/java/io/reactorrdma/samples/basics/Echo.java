package io.reactorrdma.samples.basics;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.samples.support.Failure;
import java.util.List;
import picocli.CommandLine.Command;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Messages in both directions, and a graceful end. */
@Command(name = "echo", description = "A server that sends back every message.")
public final class Echo extends BothEnds {
    private static final List<String> WORDS = List.of("one", "two", "three");

    @Override
    void run(Rdma serverSide, Rdma clientSide) {
        Listener server = RdmaServer.create(serverSide)
                .handle(connection -> connection.send(connection.receive()))
                .bindNow(address);

        Connection connection = RdmaClient.create(clientSide).connectNow(server.address());
        System.out.println("connected to " + server.address() + " over " + connection.transport());

        // The end of our messages completes the server's handler, and that ends the replies.
        Mono<Void> sending =
                connection.send(Flux.fromIterable(WORDS).map(Message::of)).then(connection.shutdownOutput());
        // Receive while sending: a client that sent all first would stall once the windows were full.
        List<String> replies = connection
                .receive()
                .map(Message::asString)
                .mergeWith(sending.then(Mono.empty()))
                .collectList()
                .block();
        connection.close().block();

        System.out.println("sent     " + WORDS);
        System.out.println("received " + replies);
        Failure.require(WORDS.equals(replies), "The replies are not what was sent.");
    }
}
