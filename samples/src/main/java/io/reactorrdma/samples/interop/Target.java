package io.reactorrdma.samples.interop;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.samples.support.Patient;
import java.util.Objects;
import java.util.function.Function;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** The host and port that each of these samples takes, and what they all do with them. */
final class Target {
    static final byte[] NO_DATA = {};

    @Parameters(index = "0", paramLabel = "HOST", description = "An address of an RDMA device.")
    String host = "";

    @Parameters(index = "1", paramLabel = "PORT")
    int port;

    Address address() {
        boolean bare = host.contains(":") && !host.startsWith("[");
        return Address.parse("verbs://" + (bare ? "[" + host + "]" : host) + ":" + port);
    }

    /** Returns an endpoint that has not connected yet. */
    Endpoint dial() {
        return Objects.requireNonNull(
                Patient.client(Rdma.shared()).endpoint(address()).block());
    }

    /** Prints its address, and serves one client until that leaves or the handler ends. */
    void serveOne(Function<Endpoint, Mono<Void>> handler) {
        Sinks.Empty<Void> served = Sinks.empty();
        Listener listener = Patient.server(Rdma.shared())
                .handleEndpoint(endpoint -> handler.apply(endpoint)
                        .onErrorComplete(error -> error instanceof ConnectionClosedException
                                || (error instanceof InvalidStateException && endpoint.isDisposed()))
                        .doOnError(served::tryEmitError)
                        .doFinally(signal -> served.tryEmitEmpty())
                        .onErrorComplete())
                .bindNow(address());
        System.out.println("listening on " + listener.address());
        served.asMono().block();
        Rdma.shared().dispose();
    }
}
