package io.reactorrdma.samples.check;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.check.cases.Case;
import io.reactorrdma.samples.support.Failure;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code check} command. */
@Command(
        name = "check",
        sortOptions = false,
        customSynopsis = "${COMMAND-FULL-NAME} [--server HOST --client HOST] [OPTIONS]",
        description = "Runs the operations between two machines, or two processes of this one, and checks the data.")
public final class Check implements Callable<Integer> {
    private static final int MAX_SECONDS = 86_400;

    @Option(names = "--server", paramLabel = "HOST", description = "The machine that listens, as ssh names it.")
    @Nullable
    String server;

    @Option(names = "--client", paramLabel = "HOST", description = "The machine that connects, as ssh names it.")
    @Nullable
    String client;

    @Option(
            names = "--address",
            paramLabel = "ADDRESS",
            description = "Where the server listens. Default: rdma:// and a free port, on the address at which ssh"
                    + " reached it, or on 127.0.0.1.")
    @Nullable
    String address;

    @Option(names = "--exclude", paramLabel = "FILE", description = "Skip the cases named there, one on each line.")
    @Nullable
    Path exclude;

    @Option(names = "--junit", paramLabel = "FILE", description = "Also write the results there, as JUnit XML.")
    @Nullable
    Path junit;

    @Option(names = "--ssh-config", paramLabel = "FILE", description = "What ssh reads in place of ~/.ssh/config.")
    @Nullable
    Path sshConfig;

    @Option(names = "--java", paramLabel = "PATH", description = "Java 17 or later on both hosts. Default: java.")
    @Nullable
    String java;

    @Option(names = "--timeout", paramLabel = "SECONDS", description = "How long a case may take. Default: 60.")
    int seconds = 60;

    @Option(names = "--list", description = "Print the names of the cases, and run none.")
    boolean list;

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<String> names = Case.all().stream().map(Case::name).toList();
        if (list) {
            names.forEach(System.out::println);
            return 0;
        }
        Failure.require(seconds >= 1 && seconds <= MAX_SECONDS, "--timeout must be from 1 to 86400 seconds.");
        Address wanted = address == null ? null : Address.parse(address);
        Set<String> excluded = exclude == null ? Set.of() : ExcludeFile.read(exclude, names);
        Pair pair = pair(wanted);
        Report report = new Report();
        try (JUnitFile xml = JUnitFile.create(junit);
                pair) {
            try {
                report.begin(pair.start());
            } catch (Failure e) {
                xml.write(List.of(Result.failed("start", Failure.oneLine(e))));
                throw e;
            }
            run(pair, names, excluded, report);
            report.end();
            xml.write(report.results());
        }
        return report.hasFailure() ? 1 : 0;
    }

    private Pair pair(@Nullable Address wanted) {
        Duration timeout = Duration.ofSeconds(seconds);
        if (server == null && client == null) {
            Failure.require(
                    sshConfig == null && java == null,
                    "--ssh-config and --java are for other machines. Give --server and --client too.");
            return new Pair(new LocalMachine(), new LocalMachine(), wanted, timeout);
        }
        if (server == null || client == null) {
            throw new Failure("Give both --server and --client, or neither to check this machine alone.");
        }
        Failure.require(
                wanted == null || !wanted.host().matches("0\\.0\\.0\\.0|[0:]*:[0:]*"),
                "The client cannot connect to " + wanted + ". Give --address one address of the server.");
        String program = java == null ? "java" : java;
        return new Pair(
                new SshMachine(server, sshConfig, program),
                new SshMachine(client, sshConfig, program),
                wanted,
                timeout);
    }

    private static void run(Pair pair, List<String> names, Set<String> excluded, Report report)
            throws InterruptedException {
        String obstacle = null;
        for (String name : names) {
            if (excluded.contains(name)) {
                report.add(Result.skipped(name, "excluded"));
            } else if (obstacle != null) {
                report.add(Result.skipped(name, obstacle));
            } else {
                try {
                    Result result = pair.run(name);
                    report.add(result);
                    if (name.equals(Case.CONNECT) && result.transport().isEmpty()) {
                        obstacle = "the ends cannot connect";
                    }
                } catch (Failure e) {
                    report.add(Result.failed(name, Failure.oneLine(e)));
                    obstacle = "an end could not be started again";
                }
            }
        }
    }
}
