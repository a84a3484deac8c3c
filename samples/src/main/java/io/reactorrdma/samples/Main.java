package io.reactorrdma.samples;

import io.reactorrdma.samples.demo.Demo;
import io.reactorrdma.samples.demo.DemoPeer;
import io.reactorrdma.samples.info.Info;
import io.reactorrdma.samples.perf.Perf;
import io.reactorrdma.samples.support.Failure;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import reactor.util.Loggers;

/** The command line behind {@code ./run}. Whatever goes wrong, it says so in one line. */
@Command(
        name = "./run",
        subcommands = {Demo.class, DemoPeer.class, Perf.class, Info.class, Sample.class})
public final class Main {
    private static final int FAILED = 1;
    private static final int MISUSED = 2;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    private Main() {}

    public static void main(String[] arguments) {
        // Reactor's own logger would mix its lines with the results.
        System.setProperty("java.util.logging.SimpleFormatter.format", "%4$s: %5$s%6$s%n");
        Loggers.useJdkLoggers();
        System.exit(new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setParameterExceptionHandler((error, given) -> {
                    String command = error.getCommandLine().getCommandSpec().qualifiedName();
                    System.err.println("error: " + Failure.oneLine(error) + " (see " + command + " --help)");
                    return MISUSED;
                })
                .setExecutionExceptionHandler((error, command, parsed) -> {
                    System.err.println("error: " + Failure.oneLine(error));
                    return FAILED;
                })
                .execute(arguments));
    }
}
