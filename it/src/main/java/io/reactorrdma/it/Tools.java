package io.reactorrdma.it;

import io.reactorrdma.it.soak.Soak;
import io.reactorrdma.samples.support.Launcher;
import picocli.CommandLine.Command;

/** The command line behind {@code ./run soak}. */
@Command(name = "./run", subcommands = Soak.class)
public final class Tools extends Launcher {
    private Tools() {}

    public static void main(String[] arguments) {
        new Tools().launch(arguments);
    }
}
