package io.reactorrdma.bench.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.Rdma;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Payloads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;

/** One end of a contestant. A line of input is a work to serve, or a work, an address and nanoseconds to run. */
public final class Worker {
    /** Begins each answer, to tell it from what libraries print. */
    public static final String ANSWER = "= ";

    /** A property: the CPU that the poller is not pinned to. */
    public static final String OTHER_CPU = "bench.otherCpu";

    private Worker() {}

    /** Takes the library, its setting and a CPU. */
    public static void main(String[] arguments) throws IOException {
        warmUpComparing();
        String setting = arguments[1];
        int cpu = Integer.parseInt(arguments[2]);
        Driver driver =
                switch (arguments[0]) {
                    case "ours" ->
                        new Ours(setting, Rdma.builder().pinnedPollers(cpu).busySpin(), null);
                    case "ours-tls" ->
                        new Ours(setting, Rdma.builder().pinnedPollers(cpu).busySpin(), Keys.load());
                    case "ours-default" -> new Ours(setting, Rdma.builder().pinnedPollers(cpu), null);
                    case "rsocket" ->
                        RSockets.overUs(
                                setting,
                                Rdma.builder().pinnedPollers(cpu).busySpin().build());
                    case "rsocket-netty" -> RSockets.overTcp(ReactorNetty.pinnedLoop(setting, cpu));
                    case "netty" -> new ReactorNetty(setting, cpu, null);
                    case "netty-tls" -> new ReactorNetty(setting, cpu, Keys.load());
                    case "ours-requests" -> new Requests(new OurService(setting));
                    case "grpc-requests" -> new Requests(new GrpcService());
                    case "rsocket-requests" -> new Requests(new RSocketService());
                    case "ours-ranges" -> new Ranges(new OurBlocks(setting));
                    case "netty-ranges" -> new Ranges(new NettyBlocks(setting.equals("mapped")));
                    case "channels" -> new NettyChannels(new NettyTransport(setting));
                    case "grpc-calls" -> new GrpcCalls(new NettyTransport(setting));
                    case "http" -> new HttpRequests(new NettyTransport(setting));
                    case "aeron" -> new Spinning(cpu, (work, serves) -> new AeronWire(setting, work, serves));
                    case "jucx" -> new Spinning(cpu, JucxWire::new);
                    default -> throw new IllegalArgumentException(arguments[0]);
                };
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                String[] words = line.split(" ", -1);
                Work work = Work.parse(words[0]);
                if (words.length == 1) {
                    driver.serve(work, address -> System.out.println(ANSWER + address));
                } else {
                    System.out.println(ANSWER + driver.run(work, words[1], Duration.ofNanos(Long.parseLong(words[2]))));
                }
            }
        } catch (RuntimeException | Error e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }

    /** Long messages are too few to get this compiled soon, and until then it is all that is measured. */
    private static void warmUpComparing() {
        ByteBuffer one = ByteBuffer.allocateDirect(512);
        ByteBuffer other = ByteBuffer.allocateDirect(512);
        for (int i = 0; i < 300_000; i++) {
            Payloads.require(one.slice(0, 512).mismatch(i % 2 == 0 ? other : other.asReadOnlyBuffer()) < 0, i);
        }
    }

    /** Pins the calling thread alone, so that the compiler and the collector can use either CPU. */
    static void pin(int cpu) {
        try {
            String thread =
                    Path.of("/proc/thread-self").toRealPath().getFileName().toString();
            Process taskset = new ProcessBuilder("taskset", "-pc", Integer.toString(cpu), thread)
                    .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                    .start();
            Failure.require(taskset.onExit().join().exitValue() == 0, "Cannot pin a thread to CPU " + cpu);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
