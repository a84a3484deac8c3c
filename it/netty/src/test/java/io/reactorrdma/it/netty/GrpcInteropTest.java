package io.reactorrdma.it.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import io.grpc.netty.InternalNettyChannelBuilder;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.testing.integration.AbstractInteropTest;
import io.reactorrdma.Rdma;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.netty.RdmaServerChannel;
import io.reactorrdma.testing.Unhurried;
import java.net.InetSocketAddress;
import org.junit.AfterClass;
import org.junit.BeforeClass;

/** gRPC's interop tests, which are written for JUnit 4. */
public class GrpcInteropTest extends AbstractInteropTest {
    private static Wiring wiring;
    private final InetSocketAddress address = new InetSocketAddress(Wiring.LOOPBACK, Wiring.freePort());

    @BeforeClass
    public static void start() {
        wiring = new Wiring(Rdma.builder());
    }

    @AfterClass
    public static void end() {
        try (Wiring ending = wiring) {
            assertThat(ending.meter("opened", Wiring.TRANSPORT)).isPositive();
        }
        assertThat(BufferLeaks.find()).isEmpty();
    }

    @Override
    protected ServerBuilder<?> getServerBuilder() {
        return NettyServerBuilder.forAddress(address)
                .bossEventLoopGroup(wiring.loops)
                .workerEventLoopGroup(wiring.loops)
                .channelType(RdmaServerChannel.class)
                .withOption(RdmaChannel.ADDRESS, wiring.nextServersAddress())
                .maxInboundMessageSize(MAX_MESSAGE_SIZE)
                .addStreamTracerFactory(createCustomCensusTracerFactory());
    }

    @Override
    protected ManagedChannelBuilder<?> createChannelBuilder() {
        NettyChannelBuilder builder = NettyChannelBuilder.forAddress(address)
                .eventLoopGroup(wiring.loops)
                .channelType(RdmaChannel.class)
                .withOption(RdmaChannel.ADDRESS, wiring.clientsAddress())
                .usePlaintext()
                .maxInboundMessageSize(MAX_MESSAGE_SIZE);
        InternalNettyChannelBuilder.setStatsEnabled(builder, false);
        return builder.intercept(createCensusStatsClientInterceptor());
    }

    @Override
    protected int operationTimeoutMillis() {
        return (int) Unhurried.WAIT.toMillis();
    }
}
