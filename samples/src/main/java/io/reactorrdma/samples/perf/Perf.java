package io.reactorrdma.samples.perf;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Patient;
import io.reactorrdma.samples.support.Sizes;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** The {@code perf} command. */
@Command(
        name = "perf",
        customSynopsis = {
            "${COMMAND-FULL-NAME} serve ADDRESS",
            "       ${COMMAND-FULL-NAME} OP ADDRESS [--size BYTES] [--mode latency|throughput] [--seconds N] [--json]"
        },
        description = "Measures one operation against a server, and checks the data.")
public final class Perf implements Callable<Integer> {
    private static final int WARM_UP_ROUNDS = 10;
    private static final double MAX_SECONDS = 86_400;

    @Parameters(
            index = "0",
            paramLabel = "OP",
            description = "serve; or send, write, write-imm, read, fetch-add, compare-swap, flush.")
    String operation = "";

    @Parameters(
            index = "1",
            paramLabel = "ADDRESS",
            description = "rdma://HOST:PORT, tcp://HOST:PORT, shm://NAME or verbs://HOST:PORT.")
    String address = "";

    @Option(
            names = "--size",
            paramLabel = "BYTES",
            description = "Such as 64, 4k or 1MiB; k, M and G are powers of 1,024. Default: 64. Atomics have 8.")
    String size = "64";

    @Option(names = "--mode", paramLabel = "MODE", description = "latency (the default) or throughput.")
    Plan.Mode mode = Plan.Mode.LATENCY;

    @Option(names = "--seconds", paramLabel = "N", description = "How long to measure. Default: 3.")
    double seconds = 3;

    @Option(names = "--warmup", paramLabel = "N", description = "Seconds of warm-up before that. Default: 6.")
    double warmUp = 6;

    @Option(names = "--cpu", paramLabel = "N", description = "Pin the poller to this CPU.")
    @Nullable
    Integer cpu;

    @Option(names = "--json", description = "Print one JSON object instead of a table.")
    boolean json;

    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it
    CommandSpec command;

    @Override
    public Integer call() {
        Address target = Address.parse(address);
        Plan plan =
                operation.equalsIgnoreCase("serve") ? null : Plan.of(Plan.Op.parse(operation), Sizes.parse(size), mode);
        Failure.require(seconds > 0 && seconds <= MAX_SECONDS, "--seconds must be above 0 and at most 86400.");
        Failure.require(warmUp >= 0 && warmUp <= MAX_SECONDS, "--warmup must be from 0 to 86400.");
        Rdma rdma = (cpu == null ? Rdma.builder() : Rdma.builder().pinnedPollers(cpu)).build();
        try {
            if (plan == null) {
                Listener listener = PerfServer.bind(rdma, Patient.server(rdma), target);
                System.out.println(listener.address());
                listener.onDispose().block();
                throw new Failure("The listener has stopped.");
            }
            measure(new PerfClient(rdma, Patient.client(rdma), target, plan));
            return 0;
        } finally {
            rdma.dispose();
        }
    }

    private void measure(PerfClient client) {
        // In rounds, so that the compiler has seen a connection begin and end too.
        for (int round = 0; warmUp > 0 && round < WARM_UP_ROUNDS; round++) {
            client.run(duration(warmUp / WARM_UP_ROUNDS));
        }
        Result result = client.run(duration(seconds));
        command.commandLine().getOut().println(json ? result.asJson() : result.asTable());
    }

    private static Duration duration(double inSeconds) {
        return Duration.ofNanos((long) (inSeconds * 1e9));
    }
}
