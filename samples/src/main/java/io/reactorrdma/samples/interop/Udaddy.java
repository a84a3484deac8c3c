package io.reactorrdma.samples.interop;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.DatagramEndpoint;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A client of udaddy, whose server answers at the queue pair that the immediate names. */
@Command(name = "udaddy", description = "Talks to rdma-core's udaddy: unreliable datagrams.")
public final class Udaddy {
    private static final int LENGTH = 100;
    private static final int MAX_COUNT = 128;
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    @Command(description = "Sends COUNT datagrams, 10 by default as the server's -C is, and waits for as many.")
    void client(
            @Mixin Target target,
            @Parameters(index = "2", arity = "0..1", paramLabel = "COUNT", defaultValue = "10") int count)
            throws IOException {
        Failure.require(count > 0 && count <= MAX_COUNT, "COUNT must be from 1 to 128.");
        Rdma rdma = Rdma.shared();
        DatagramEndpoint endpoint =
                requireNonNull(rdma.datagramEndpoint(towards(target.address())).block());
        DatagramEndpoint.Peer server =
                requireNonNull(endpoint.peer(target.address()).block());
        Region outgoing = rdma.allocate(LENGTH);
        Region incoming = rdma.allocate(endpoint.maxMessageSize());
        Mono<Long> answers =
                Flux.range(0, count).flatMap(i -> endpoint.receive(incoming)).count();
        Flux<Void> sends = Flux.range(0, count)
                .flatMap(i -> endpoint.sendWithImmediate(server, outgoing, endpoint.queuePairNumber()));
        Mono.when(answers, sends)
                .timeout(
                        PATIENCE,
                        Mono.error(new Failure("Not all answers came. Give the server the same count, with -C.")))
                .block();
        System.out.println("sent and received " + count + " datagrams");
        rdma.dispose();
    }

    /** Returns our own address on the way to the server. Connecting such a socket sends nothing. */
    private static Address towards(Address server) throws IOException {
        try (DatagramSocket socket = new DatagramSocket(null)) {
            socket.connect(new InetSocketAddress(server.host(), server.port()));
            Target ours = new Target();
            ours.host = socket.getLocalAddress().getHostAddress();
            return ours.address();
        }
    }
}
