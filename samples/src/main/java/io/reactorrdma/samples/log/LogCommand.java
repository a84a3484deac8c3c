package io.reactorrdma.samples.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Sizes;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The {@code log} sample. */
@Command(
        name = "log",
        description = "A replicated log on durable flushes. By itself, it kills one of three followers under traffic.")
public final class LogCommand implements Callable<Integer> {
    private static final int PIPELINED = 256;
    private static final Duration LINGER = Duration.ofSeconds(10);

    @Option(
            names = "--size",
            paramLabel = "BYTES",
            scope = ScopeType.INHERIT,
            description = "Of the file, such as 4MiB, which is the default. It never shrinks.")
    String size = "4MiB";

    @Override
    public Integer call() throws IOException, InterruptedException {
        LogDemo.run();
        return 0;
    }

    @Command(description = "Keeps a copy of the log in FILE. Prints its address, and runs until it is killed.")
    void follower(
            @Parameters(paramLabel = "ADDRESS") String address,
            @Parameters(paramLabel = "FILE") Path file,
            @Option(names = "--until-input-ends", hidden = true) boolean untilInputEnds)
            throws IOException {
        Listener listener = Follower.start(Rdma.shared(), file, Sizes.parse(size), address);
        System.out.println(listener.address());
        if (untilInputEnds) {
            System.in.readAllBytes();
        } else {
            listener.onDispose().block();
        }
    }

    @Command(description = "Appends each line of its input, and prints its number once a quorum has it.")
    void leader(
            @Parameters(index = "0", paramLabel = "FILE") Path file,
            @Parameters(index = "1..*", arity = "1..*", paramLabel = "FOLLOWER") List<String> followers,
            @Option(names = "--quorum", paramLabel = "N", description = "Default: more than half of the followers.")
                    @Nullable
                    Integer quorum)
            throws IOException {
        int needed = quorum == null ? followers.size() / 2 + 1 : quorum;
        try (Leader leader = new Leader(Rdma.shared(), file, Sizes.parse(size), followers, needed)) {
            Flux.fromStream(new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines())
                    .subscribeOn(Schedulers.boundedElastic())
                    .flatMapSequentialDelayError(line -> leader.append(line.getBytes(UTF_8)), PIPELINED, 1)
                    .toIterable()
                    .forEach(index -> System.out.println("acknowledged " + index));
            Mono<Void> behind =
                    Mono.fromRunnable(() -> System.err.println("A follower is behind, until the next run."));
            leader.caughtUp().timeout(LINGER, behind).block();
        }
    }

    @Command(description = "Prints the records of a log, one a line.")
    void read(@Parameters(paramLabel = "FILE") Path file) throws IOException {
        LogFile.Contents contents = LogFile.read(file, record -> System.out.println(UTF_8.decode(record)));
        Failure.require(contents.whole() == contents.tail(), file + " is damaged after these.");
    }
}
