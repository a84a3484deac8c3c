package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.Requester;
import io.reactorrdma.connection.Message;
import io.reactorrdma.samples.support.Patient;
import java.nio.ByteBuffer;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** {@code respond}, and a {@code Requester}. */
record OurService(String address) implements Requests.Service {
    @Override
    public String serve(Function<ByteBuffer, byte[]> handler) {
        return Patient.server(Rdma.shared())
                .handle(c -> c.respond(request -> Mono.just(Message.wrap(handler.apply(request.asByteBuffer())))))
                .bindNow(Ours.free(address))
                .address()
                .toString();
    }

    @Override
    public Function<byte[], ByteBuffer> connect(String server) {
        Requester requester = Patient.client(Rdma.shared()).requester(server);
        return request ->
                requireNonNull(requester.request(Message.wrap(request)).block()).asByteBuffer();
    }
}
