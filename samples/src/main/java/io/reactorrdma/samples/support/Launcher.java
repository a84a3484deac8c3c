package io.reactorrdma.samples.support;

import picocli.CommandLine;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;
import reactor.util.Loggers;

/** The root of a command line. Whatever goes wrong, it says so in one line. */
public abstract class Launcher {
    private static final int FAILED = 1;
    private static final int MISUSED = 2;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    protected final void launch(String[] arguments) {
        // Reactor's own logger would mix its lines with the results.
        System.setProperty("java.util.logging.SimpleFormatter.format", "%4$s: %5$s%6$s%n");
        Loggers.useJdkLoggers();
        System.exit(new CommandLine(this)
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
