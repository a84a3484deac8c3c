package io.reactorrdma.bench.worker;

import io.reactorrdma.netty.RdmaChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;
import reactor.netty.resources.ConnectionProvider;
import reactor.netty.resources.LoopResources;

/** HTTP/1.1 requests of Reactor Netty, one after another on one connection. */
final class HttpRequests implements Driver {
    private final NettyTransport transport;
    private final LoopResources loops;
    private final ConnectionProvider pool = ConnectionProvider.create("bench", 1);
    private @Nullable DisposableServer server;

    HttpRequests(NettyTransport transport) {
        this.transport = transport;
        loops = transport.newResources();
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        if (server == null) {
            Mono<byte[]> body = Mono.just(Requests.randomBytes(work.size()));
            server = transport
                    .hiding(HttpServer.create(), (it, address) -> it.option(RdmaChannel.ADDRESS, address))
                    .runOn(loops)
                    .host("127.0.0.1")
                    .handle((request, response) -> response.sendByteArray(body))
                    .bindNow();
        }
        listening.accept(Integer.toString(server.port()));
    }

    @Override
    public Sample run(Work work, String port, Duration duration) {
        byte[] body = Requests.randomBytes(work.size());
        RoundTrips trips = new RoundTrips(duration);
        AtomicBoolean goesOn = new AtomicBoolean();
        HttpClient.create(pool)
                .runOn(loops)
                .remoteAddress(() -> transport.address(port))
                .get()
                .uri("/")
                .responseSingle((response, content) -> content.asByteArray())
                .map(reply -> trips.onReply(Arrays.equals(reply, body)))
                .doOnNext(goesOn::set)
                .repeat(goesOn::get)
                .blockLast();
        transport.checkThatItWasUsed();
        return trips.await();
    }
}
