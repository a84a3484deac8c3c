package io.reactorrdma.bench.worker;

import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.EventLoopGroup;
import io.reactorrdma.netty.RdmaChannel;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Unary calls one after another, with a direct executor at both ends. */
final class GrpcCalls implements Driver {
    private final NettyTransport transport;
    private final EventLoopGroup loops;
    private @Nullable String port;
    private @Nullable ManagedChannel channel;

    GrpcCalls(NettyTransport transport) {
        this.transport = transport;
        loops = transport.newGroup();
    }

    @Override
    @SuppressWarnings("ByteBufferBackingArray") // the service has wrapped all of one
    public void serve(Work work, Consumer<String> listening) {
        if (port == null) {
            port = GrpcService.serve(
                    ByteBuffer::array,
                    server -> transport
                            .hiding(server, (it, address) -> it.withOption(RdmaChannel.ADDRESS, address))
                            .bossEventLoopGroup(loops)
                            .workerEventLoopGroup(loops)
                            .channelType(transport.serverType()));
        }
        listening.accept(port);
    }

    @Override
    public Sample run(Work work, String server, Duration duration) {
        if (channel == null) {
            channel = NettyChannelBuilder.forAddress(transport.address(server))
                    .eventLoopGroup(loops)
                    .channelType(transport.clientType())
                    .directExecutor()
                    .usePlaintext()
                    .build();
        }
        RoundTrips trips = new RoundTrips(duration);
        call(channel, Requests.randomBytes(work.size()), trips);
        Sample sample = trips.await();
        transport.checkThatItWasUsed();
        return sample;
    }

    private static void call(ManagedChannel to, byte[] request, RoundTrips trips) {
        ClientCalls.asyncUnaryCall(to.newCall(GrpcService.GET, CallOptions.DEFAULT), request, new StreamObserver<>() {
            private boolean isRight;

            @Override
            public void onNext(byte[] reply) {
                isRight = Arrays.equals(reply, request);
            }

            @Override
            public void onError(Throwable error) {
                trips.onFailure(error);
            }

            @Override
            public void onCompleted() {
                if (trips.onReply(isRight)) {
                    call(to, request, trips);
                }
            }
        });
    }
}
