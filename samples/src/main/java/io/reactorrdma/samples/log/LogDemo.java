package io.reactorrdma.samples.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.Rdma;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Subprocess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;

/** A leader and three follower processes, of which one is killed under traffic and comes back. */
final class LogDemo {
    private static final int FOLLOWERS = 3;
    private static final int RECORDS = 10_000;
    private static final Duration LONGEST = Duration.ofMinutes(1);

    private final Path folder = Files.createTempDirectory("reactor-rdma-log-");
    private final List<Process> processes = new ArrayList<>();

    private LogDemo() throws IOException {}

    static void run() throws IOException, InterruptedException {
        LogDemo demo = new LogDemo();
        try {
            demo.show();
        } finally {
            demo.cleanUp();
        }
    }

    private void show() throws IOException, InterruptedException {
        List<String> addresses = new ArrayList<>();
        for (int i = 0; i < FOLLOWERS; i++) {
            addresses.add(start(i));
        }
        try (Leader leader = new Leader(Rdma.shared(), folder.resolve("leader"), 1 << 20, addresses, 2)) {
            Flux.range(0, RECORDS)
                    .flatMapSequential(i -> leader.append(("record " + i).getBytes(UTF_8)))
                    .filter(index -> index == RECORDS / 2)
                    .doOnNext(index -> processes.get(0).destroyForcibly())
                    .blockLast(LONGEST);
            processes.get(0).waitFor();
            System.out.println(RECORDS + " records acknowledged; follower 0 was killed half-way, and holds " + held(0));
            start(0);
            leader.caughtUp().block(LONGEST);
        }
        for (int i = 0; i < FOLLOWERS; i++) {
            System.out.println("follower " + i + " holds " + held(i) + (i == 0 ? " after its restart" : ""));
        }
    }

    private String start(int follower) throws IOException {
        String name = "shm://" + folder.getFileName() + "-" + follower;
        Process process = Subprocess.start(
                "sample", "log", "follower", name, file(follower).toString(), "--until-input-ends");
        processes.add(process);
        Failure.require(process.inputReader(UTF_8).lines().anyMatch(name::equals), "A follower did not start.");
        return name;
    }

    private Path file(int follower) {
        return folder.resolve("follower-" + follower);
    }

    private long held(int follower) throws IOException {
        return LogFile.read(file(follower), record -> {}).count();
    }

    private void cleanUp() throws IOException, InterruptedException {
        for (Process process : processes) {
            process.destroyForcibly().waitFor();
        }
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                Files.delete(file);
            }
        }
        Files.delete(folder);
    }
}
