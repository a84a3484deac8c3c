package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoopGroup;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.rsocket.RdmaClientTransport;
import io.reactorrdma.rsocket.RdmaServerTransport;
import io.reactorrdma.samples.support.Latencies;
import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.frame.decoder.PayloadDecoder;
import io.rsocket.transport.ClientTransport;
import io.rsocket.transport.netty.client.TcpClientTransport;
import io.rsocket.transport.netty.server.TcpServerTransport;
import io.rsocket.util.ByteBufPayload;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.netty.tcp.TcpClient;
import reactor.netty.tcp.TcpServer;

/** RSocket's request and response, over this library or over TCP. Each request follows the last response's end. */
final class RSockets implements Driver {
    private final Function<RSocketServer, String> binder;
    private final Function<String, ClientTransport> transports;
    private @Nullable String address;

    private RSockets(Function<RSocketServer, String> binder, Function<String, ClientTransport> transports) {
        this.binder = binder;
        this.transports = transports;
    }

    static RSockets overUs(String address, Rdma rdma) {
        return new RSockets(
                server -> server.bindNow(RdmaServerTransport.create(RdmaServer.create(rdma), Ours.free(address)))
                        .address()
                        .toString(),
                bound -> RdmaClientTransport.create(RdmaClient.create(rdma), bound));
    }

    static RSockets overTcp(EventLoopGroup loop) {
        return new RSockets(
                server -> Integer.toString(server.bindNow(TcpServerTransport.create(
                                TcpServer.create().host("127.0.0.1").runOn(loop)))
                        .address()
                        .getPort()),
                port -> TcpClientTransport.create(TcpClient.newConnection()
                        .host("127.0.0.1")
                        .port(Integer.parseInt(port))
                        .runOn(loop)));
    }

    /** Checks and releases a payload, and returns its number. */
    private static long take(Payload payload, Checker checker) {
        ByteBuf data = payload.data();
        checker.check(data, data.readerIndex(), data.readableBytes(), ByteBuf::getLongLE);
        payload.release();
        return checker.received() - 1;
    }

    private static Payload payloadOf(Checker checker, long sequence) {
        return ByteBufPayload.create(Unpooled.wrappedBuffer(checker.payloads().bytes(sequence)));
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        if (address == null) {
            SocketAcceptor acceptor = (setup, client) -> {
                Checker checker = new Checker(work);
                client.onClose()
                        .onErrorComplete()
                        .doFinally(signal -> checker.close())
                        .subscribe();
                return SocketAcceptor.forRequestResponse(
                                request -> Mono.just(payloadOf(checker, take(request, checker))))
                        .accept(setup, client);
            };
            address = binder.apply(RSocketServer.create(acceptor).payloadDecoder(PayloadDecoder.ZERO_COPY));
        }
        listening.accept(address);
    }

    @Override
    public Sample run(Work work, String server, Duration duration) {
        RSocket socket = requireNonNull(RSocketConnector.create()
                .payloadDecoder(PayloadDecoder.ZERO_COPY)
                .connect(transports.apply(server))
                .block());
        try (Checker checker = new Checker(work)) {
            Latencies latencies = new Latencies();
            long start = System.nanoTime();
            AtomicLong last = new AtomicLong(start);
            Mono.defer(() -> socket.requestResponse(payloadOf(checker, checker.received())))
                    .map(response -> take(response, checker))
                    .repeat(() -> {
                        long now = System.nanoTime();
                        latencies.record(now - last.getPlain());
                        last.setPlain(now);
                        return now - start < duration.toNanos();
                    })
                    .blockLast();
            return Sample.of(latencies, checker.received(), start);
        } finally {
            socket.dispose();
        }
    }
}
