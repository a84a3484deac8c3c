package io.reactorrdma.samples;

import io.reactorrdma.samples.basics.Blob;
import io.reactorrdma.samples.basics.Blocks;
import io.reactorrdma.samples.basics.Cache;
import io.reactorrdma.samples.basics.Counter;
import io.reactorrdma.samples.basics.Echo;
import io.reactorrdma.samples.basics.FanOut;
import io.reactorrdma.samples.basics.SlowConsumer;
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
            Cache.class,
            Blocks.class,
            Echo.class,
            SlowConsumer.class,
            FanOut.class,
            Blob.class,
            Counter.class,
            Sample.Gateway.class,
            Sample.Netty.class,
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

    /** Only listed here: it has a class path of its own, on which {@code ./run} starts it. */
    abstract static class Elsewhere implements Runnable {
        @Override
        public void run() {
            throw new IllegalStateException("This sample is not on this class path. Start it with ./run sample.");
        }
    }

    @Command(name = "gateway", description = "A WebFlux service in front of a key-value store in another process.")
    static final class Gateway extends Elsewhere {}

    @Command(name = "netty", description = "A gRPC service and an HTTP endpoint on the Netty transport.")
    static final class Netty extends Elsewhere {}
}
