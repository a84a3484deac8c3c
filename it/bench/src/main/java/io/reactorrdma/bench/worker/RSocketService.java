package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.rsocket.RSocket;
import io.rsocket.SocketAcceptor;
import io.rsocket.core.RSocketConnector;
import io.rsocket.core.RSocketServer;
import io.rsocket.transport.netty.client.TcpClientTransport;
import io.rsocket.transport.netty.server.TcpServerTransport;
import io.rsocket.util.DefaultPayload;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** RSocket's request and response over TCP. A reply of 16 MiB or more needs fragments. */
final class RSocketService implements Requests.Service {
    private static final int FRAGMENT = 8 << 20;

    @Override
    public String serve(Function<ByteBuffer, byte[]> handler) {
        return Integer.toString(RSocketServer.create(SocketAcceptor.forRequestResponse(
                        request -> Mono.just(DefaultPayload.create(handler.apply(request.getData())))))
                .fragment(FRAGMENT)
                .bindNow(TcpServerTransport.create("127.0.0.1", 0))
                .address()
                .getPort());
    }

    @Override
    public Function<byte[], ByteBuffer> connect(String port) {
        RSocket socket = requireNonNull(RSocketConnector.create()
                .keepAlive(Duration.ofMinutes(1), Duration.ofHours(1))
                .connect(TcpClientTransport.create("127.0.0.1", Integer.parseInt(port)))
                .block());
        return request -> requireNonNull(
                        socket.requestResponse(DefaultPayload.create(request)).block())
                .getData();
    }
}
