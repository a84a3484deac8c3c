package io.reactorrdma.samples.support;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs another of the tools' commands in a JVM of its own. */
public final class Subprocess {
    public static final String MAIN = "io.reactorrdma.samples.Main";

    private Subprocess() {}

    /** Its errors go where ours do. */
    public static Process start(String... arguments) throws IOException {
        return start(java(MAIN, arguments));
    }

    /** Like {@link #start(String...)}, for another command line. */
    public static Process start(Class<?> main, String... arguments) throws IOException {
        return start(java(main.getName(), arguments));
    }

    private static Process start(List<String> command) throws IOException {
        return new ProcessBuilder(command)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
    }

    /** Returns the command that runs a class in a JVM like this one. */
    public static List<String> java(String mainClass, String... arguments) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // Our tuning, but no agent or debugger, which would want our port.
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(option -> option.startsWith("-XX:") || option.startsWith("-Dreactorrdma."))
                .forEach(command::add);
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", System.getProperty("java.class.path")));
        command.add(mainClass);
        command.addAll(List.of(arguments));
        return command;
    }
}
