package io.reactorrdma.it.scenarios;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.testing.Unhurried;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** An echo server on two pollers. It prints its address, and for each line of input the memory that it uses. */
public final class ManyConnectionsServer {
    /** With these, the heap adds nothing to the resident size as it fills, and what lives in it is counted apart. */
    public static final String[] OPTIONS = {"-Xms128m", "-Xmx128m", "-XX:+AlwaysPreTouch", "-XX:MarkSweepDeadRatio=0"};

    private ManyConnectionsServer() {}

    public static void main(String[] arguments) throws IOException {
        Listener listener = Unhurried.server(Rdma.builder().pollers(2).build())
                .handle(c -> c.send(c.receive()))
                .bindNow(arguments[0]);
        System.out.println(listener.address());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        while (input.readLine() != null) {
            // A worker's stack is no connection's, and how many are still there depends on the machine's speed.
            Checks.eventually(
                    "the workers have ended",
                    () -> Thread.getAllStackTraces().keySet().stream()
                            .noneMatch(thread -> thread.getName().endsWith("-worker")));
            System.gc();
            long heap = ManagementFactory.getMemoryPoolMXBeans().stream()
                    .filter(pool -> pool.getType() == MemoryType.HEAP)
                    .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                    .sum();
            String resident =
                    Files.readString(Path.of("/proc/self/smaps_rollup")).replaceAll("(?s).*\nRss: +(\\d+).*", "$1");
            System.out.println(heap + (Long.parseLong(resident) << 10));
        }
    }
}
