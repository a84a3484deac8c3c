package io.reactorrdma.samples;

import io.reactorrdma.samples.check.Check;
import io.reactorrdma.samples.check.CheckEnd;
import io.reactorrdma.samples.demo.Demo;
import io.reactorrdma.samples.demo.DemoPeer;
import io.reactorrdma.samples.info.Info;
import io.reactorrdma.samples.perf.Perf;
import io.reactorrdma.samples.soak.Soak;
import io.reactorrdma.samples.support.Launcher;
import picocli.CommandLine.Command;

/** The command line behind {@code ./run}. */
@Command(
        name = "./run",
        subcommands = {
            Demo.class,
            DemoPeer.class,
            Perf.class,
            Info.class,
            Check.class,
            CheckEnd.class,
            Sample.class,
            Soak.class
        })
public final class Main extends Launcher {
    private Main() {}

    public static void main(String[] arguments) {
        new Main().launch(arguments);
    }
}
