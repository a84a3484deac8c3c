package io.reactorrdma.samples;

import io.reactorrdma.samples.check.Check;
import io.reactorrdma.samples.check.CheckEnd;
import io.reactorrdma.samples.info.Info;
import io.reactorrdma.samples.perf.Perf;
import io.reactorrdma.samples.support.Launcher;
import picocli.CommandLine.Command;

/** The command line of the runnable jar. */
@Command(
        name = "java -jar reactor-rdma-tools.jar",
        subcommands = {Perf.class, Info.class, Check.class, CheckEnd.class})
public final class Tools extends Launcher {
    private Tools() {}

    public static void main(String[] arguments) {
        new Tools().launch(arguments);
    }
}
