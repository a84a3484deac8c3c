package io.reactorrdma.samples.netty;

import io.grpc.Server;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.netty.channel.EventLoopGroup;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.netty.RdmaEventLoopGroup;
import io.reactorrdma.netty.RdmaLoopResources;
import io.reactorrdma.netty.RdmaServerChannel;
import io.reactorrdma.samples.support.Launcher;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.server.HttpServer;

/** Two servers and their clients. Only the lines that name an {@code Rdma} class differ from those of any other. */
@Command(
        name = "./run sample netty",
        description = "Serves a gRPC service and an HTTP endpoint on loopback, until it is stopped.")
public final class NettyCommand extends Launcher implements Callable<Integer> {
    private static final String HOST = "127.0.0.1";

    private NettyCommand() {}

    public static void main(String[] arguments) {
        new NettyCommand().launch(arguments);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        EventLoopGroup loops = RdmaEventLoopGroup.create(Rdma.shared());
        Server grpc = NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .bossEventLoopGroup(loops)
                .workerEventLoopGroup(loops)
                .channelType(RdmaServerChannel.class)
                .directExecutor()
                .addService(Greeter.service())
                .build()
                .start();
        DisposableServer http = HttpServer.create()
                .runOn(RdmaLoopResources.create(Rdma.shared()))
                .host(HOST)
                .doOnChannelInit((observer, channel, address) ->
                        System.out.println("An HTTP client has come over " + ((RdmaChannel) channel).transport()))
                .route(routes -> routes.get(
                        "/greet/{name}",
                        (request, response) -> response.header("Content-Type", "text/plain")
                                .sendString(Mono.justOrEmpty(request.param("name"))
                                        .map(name -> Greeter.greeting(name) + "\n"))))
                .bindNow();
        String ports = grpc.getPort() + " " + http.port();
        System.out.println(String.join(
                "\n",
                "The servers are up. Call them on shared memory, and as ordinary clients:",
                "  ./run sample netty greet " + ports,
                "  ./run sample netty greet --ordinary " + ports,
                "  curl --noproxy '*' http://" + HOST + ":" + http.port() + "/greet/curl",
                "Ctrl-C ends them."));
        grpc.awaitTermination();
        return 0;
    }

    @Command(name = "greet", description = "Calls both servers.")
    void greet(
            @Option(names = "--ordinary", description = "Use clients that know nothing of this library.")
                    boolean ordinary,
            @Parameters(paramLabel = "GRPC_PORT") int grpcPort,
            @Parameters(paramLabel = "HTTP_PORT") int httpPort) {
        NettyChannelBuilder grpc = NettyChannelBuilder.forAddress(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), grpcPort))
                .usePlaintext();
        HttpClient http = HttpClient.create().host(HOST).port(httpPort);
        if (!ordinary) {
            grpc = grpc.eventLoopGroup(RdmaEventLoopGroup.create(Rdma.shared())).channelType(RdmaChannel.class);
            http = http.runOn(RdmaLoopResources.create(Rdma.shared()));
        }
        System.out.println(Greeter.greet(grpc.build(), "gRPC"));
        System.out.print(http.get()
                .uri("/greet/HTTP")
                .responseContent()
                .aggregate()
                .asString()
                .block(Duration.ofMinutes(1)));
        if (!ordinary) {
            System.out.println("Connections on shared memory: "
                    + Rdma.shared().status().connections().get(Transport.SHM));
        }
    }
}
