package io.reactorrdma.samples.info;

import io.reactorrdma.Rdma;
import io.reactorrdma.info.RdmaInfo;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The {@code info} command. */
@Command(name = "info", description = "Shows each transport, its devices, and what to do about each problem.")
public final class Info implements Callable<Integer> {
    @Option(names = "--json", description = "Print one JSON object instead.")
    boolean json;

    @Override
    public Integer call() {
        RdmaInfo info = Rdma.info();
        System.out.println(json ? InfoJson.of(info) : InfoText.of(info));
        return 0;
    }
}
