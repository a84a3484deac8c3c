package io.reactorrdma.bench.worker;

import io.grpc.CallOptions;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** A unary call of gRPC-Java on bare bytes. Like ours, its handler runs on the event loop. */
final class GrpcService implements Requests.Service {
    static final MethodDescriptor<byte[], byte[]> GET = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("bench/get")
            .build();

    /** Its streams know their length, so each end copies a message once. */
    private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] value) {
            return new Source(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                byte[] bytes = new byte[stream.available()];
                stream.readNBytes(bytes, 0, bytes.length);
                return bytes;
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private static final class Source extends ByteArrayInputStream implements KnownLength, Drainable {
        Source(byte[] bytes) {
            super(bytes);
        }

        @Override
        public int drainTo(OutputStream target) throws IOException {
            return (int) transferTo(target);
        }
    }

    @Override
    public String serve(Function<ByteBuffer, byte[]> handler) {
        return serve(handler, UnaryOperator.identity());
    }

    /** Returns the port. */
    static String serve(Function<ByteBuffer, byte[]> handler, UnaryOperator<NettyServerBuilder> transport) {
        ServerServiceDefinition service = ServerServiceDefinition.builder("bench")
                .addMethod(GET, ServerCalls.asyncUnaryCall((request, reply) -> {
                    reply.onNext(handler.apply(ByteBuffer.wrap(request)));
                    reply.onCompleted();
                }))
                .build();
        try {
            return Integer.toString(transport
                    .apply(NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0)))
                    .directExecutor()
                    .addService(service)
                    .build()
                    .start()
                    .getPort());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public Function<byte[], ByteBuffer> connect(String port) {
        ManagedChannel channel = NettyChannelBuilder.forAddress(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(port)))
                .usePlaintext()
                .maxInboundMessageSize(64 << 20)
                .build();
        return request -> ByteBuffer.wrap(ClientCalls.blockingUnaryCall(channel, GET, CallOptions.DEFAULT, request));
    }
}
