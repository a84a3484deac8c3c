package io.reactorrdma.samples.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.support.Launcher;
import io.reactorrdma.samples.support.Subprocess;
import io.reactorrdma.spring.RdmaRSocketServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

/** The command line of the sample. */
@Command(
        name = "./run sample gateway",
        description = "Starts a key-value store and, in front of it, an HTTP service on loopback.")
public final class GatewayCommand extends Launcher implements Callable<Integer> {
    private static final String LISTENING = "The store listens on ";

    @Option(names = "--address", description = "Where the store listens. Default: ${DEFAULT-VALUE}.")
    String address = "rdma://127.0.0.1:0";

    @Option(names = "--port", description = "The HTTP port. Default: a free one.")
    int port;

    private GatewayCommand() {}

    public static void main(String[] arguments) {
        new GatewayCommand().launch(arguments);
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        Process store = Subprocess.start(
                GatewayCommand.class,
                "store",
                "--until-input-ends",
                Address.parse(address).toString());
        String bound = awaitAddress(store.inputReader(UTF_8));
        ConfigurableApplicationContext gateway = new SpringApplicationBuilder(Gateway.class)
                .run("--server.port=" + port, "--store.address=" + bound, "--rdma.name=gateway");
        gateway.getBean(StoreClient.class).onFirstConnection().block(Duration.ofMinutes(1));
        String url = "http://127.0.0.1:" + gateway.getEnvironment().getProperty("local.server.port");
        String curl = "  curl --noproxy '*' ";
        System.out.println(String.join(
                "\n",
                "The gateway is up. Write through RSocket, read one-sided, and look at it:",
                curl + "-X PUT -H 'Content-Type: application/json' -d '{\"stock\":3}' " + url + "/values/apples",
                curl + url + "/values/apples",
                curl + url + "/actuator/health",
                curl + url + "/actuator/prometheus",
                "Kill the store, and requests get 503. Start it again, empty, and the gateway reconnects:",
                "  kill -9 " + store.pid(),
                "  ./run sample gateway store '" + bound + "'",
                "Ctrl-C ends the gateway and the store that it started."));
        Thread.currentThread().join();
        return 0;
    }

    /** Whatever else the store prints goes on to our errors. */
    private static String awaitAddress(BufferedReader output) throws IOException {
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(LISTENING)) {
                Flux.fromStream(output.lines())
                        .subscribeOn(Schedulers.boundedElastic())
                        .onErrorComplete()
                        .subscribe(System.err::println);
                return line.substring(LISTENING.length());
            }
            System.err.println(line);
        }
        throw new IOException("The store did not start.");
    }

    @Command(name = "store", description = "Starts only the store.")
    void store(
            @Option(names = "--until-input-ends", hidden = true) boolean untilInputEnds,
            @Parameters(paramLabel = "ADDRESS") String at)
            throws IOException, InterruptedException {
        ConfigurableApplicationContext store = new SpringApplicationBuilder(Store.class)
                .web(WebApplicationType.NONE)
                .run("--rdma.rsocket.address=" + Address.parse(at), "--rdma.name=store", "--rdma.pollers=1");
        System.out.println(LISTENING + store.getBean(RdmaRSocketServer.class).address());
        if (untilInputEnds) {
            System.in.transferTo(OutputStream.nullOutputStream());
        } else {
            Thread.currentThread().join();
        }
    }
}
