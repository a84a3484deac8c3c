package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.equal;
import static io.reactorrdma.samples.check.cases.Expect.same;
import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Both ends start child processes while data moves. A driver that mishandles a fork leaves the device with other pages
 * than the process has, which the CPU of each end would see here.
 */
final class ChildProcessCase {
    private static final int LENGTH = 32 << 10;
    private static final int CHILDREN = 3;

    private ChildProcessCase() {}

    static Case create() {
        return new Case("child-process", ChildProcessCase::answer, ChildProcessCase::drive);
    }

    /** Checks each round's write, and leaves other bytes to be read. */
    private static void answer(Side side) throws IOException, InterruptedException {
        Region memory = side.rdma().allocate(LENGTH);
        Connection connection = side.expose(memory, Access.READ, Access.WRITE);
        Flux<Integer> rounds = connection.notifications().concatMap(round -> {
            same("Write " + round, memory, side.data().bytes(2 * round, LENGTH));
            memory.put(0, side.data().bytes(2 * round + 1, LENGTH));
            return connection.send(Message.of("").withImmediate(round)).thenReturn(round);
        });
        startChildrenDuring(side, rounds, () -> {});
    }

    private static void drive(Side side) throws IOException, InterruptedException {
        Region memory = side.rdma().allocate(LENGTH);
        Connection connection = side.connect();
        RemoteRegion remote = value(connection.remoteRegion(Side.REGION));
        AtomicBoolean enough = new AtomicBoolean();
        Flux<Integer> rounds = Flux.range(0, Integer.MAX_VALUE)
                .concatMap(round -> {
                    memory.put(0, side.data().bytes(2 * round, LENGTH));
                    return remote.writeWithImmediate(0, memory, round)
                            .then(connection.receive().next())
                            .then(remote.read(0, memory))
                            .thenReturn(round)
                            .doOnNext(done ->
                                    same("Read " + round, memory, side.data().bytes(2 * round + 1, LENGTH)));
                })
                .takeUntil(round -> enough.get())
                .concatWith(connection.close().then(Mono.empty()));
        startChildrenDuring(side, rounds, () -> enough.set(true));
    }

    private static void startChildrenDuring(Side side, Flux<Integer> rounds, Runnable stop)
            throws IOException, InterruptedException {
        // One subscriber stays throughout, so that the rounds neither pause nor pile up for the next who waits.
        Flux<Integer> traffic = rounds.cache(0);
        Mono<Void> all = Mono.fromFuture(traffic.then().toFuture());
        for (int child = 1; child <= CHILDREN; child++) {
            awaitTwoRounds(traffic);
            Process process = new ProcessBuilder(List.of("cat"))
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            awaitTwoRounds(traffic);
            byte[] bytes = side.data().bytes(-child, 1000);
            try (OutputStream input = process.getOutputStream()) {
                input.write(bytes);
            }
            same("The child's echo", ByteBuffer.wrap(process.getInputStream().readAllBytes()), bytes);
            equal("The child's status", process.waitFor(), 0);
        }
        awaitTwoRounds(traffic);
        side.meet();
        stop.run();
        all.block();
    }

    private static void awaitTwoRounds(Flux<Integer> traffic) {
        equal("The number of further rounds", value(traffic.take(2).count()), 2L);
    }
}
