package io.reactorrdma.samples.basics;

import io.reactorrdma.Rdma;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Option;

/** A sample whose server and clients are in one process. Each side has its own {@link Rdma}, as if they were not. */
abstract class BothEnds implements Callable<Integer> {
    @Option(
            names = "--address",
            paramLabel = "ADDRESS",
            description = "Where the server listens, such as tcp://127.0.0.1:0. Default: rdma://127.0.0.1:0.")
    String address = "rdma://127.0.0.1:0";

    /** Runs on the main thread, which may block. Throws if the result is wrong. */
    abstract void run(Rdma serverSide, Rdma clientSide) throws IOException;

    @Override
    public final Integer call() throws IOException {
        Rdma serverSide = Rdma.builder().name("server").build();
        Rdma clientSide = Rdma.builder().name("client").build();
        try {
            run(serverSide, clientSide);
            return 0;
        } finally {
            // This ends whatever listeners, connections and regions they still have.
            clientSide.dispose();
            serverSide.dispose();
        }
    }
}
