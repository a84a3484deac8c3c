package io.reactorrdma.samples;

import io.reactorrdma.samples.interop.OneMessage;
import io.reactorrdma.samples.interop.Rping;
import io.reactorrdma.samples.interop.Rpma;
import io.reactorrdma.samples.interop.Udaddy;
import io.reactorrdma.samples.log.LogCommand;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** The {@code sample} command, which by itself lists the samples. */
@Command(
        name = "sample",
        description = "Runs a sample.",
        commandListHeading = "Samples:%n",
        subcommands = {
            LogCommand.class,
            Rping.class,
            OneMessage.Server.class,
            OneMessage.Client.class,
            Udaddy.class,
            Rpma.class
        })
final class Sample implements Runnable {
    @Spec
    @SuppressWarnings("NullAway.Init") // picocli sets it
    CommandSpec command;

    @Override
    public void run() {
        command.commandLine().usage(System.out);
    }
}
