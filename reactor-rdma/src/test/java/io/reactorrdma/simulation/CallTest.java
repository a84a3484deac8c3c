package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.CloseReason;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.memory.Access;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What requests, batches and files do step by step. */
class CallTest extends Scripted {
    private static Message lengthOf(int length) {
        return Message.of(Integer.toString(length));
    }

    private static Mono<Message> reply(Message length) {
        return Mono.just(Message.wrap(new byte[Integer.parseInt(length.asString())]));
    }

    private static void stepUntil(Simulation simulation, BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            assertThat(simulation.step())
                    .as("whether anything is left to happen")
                    .isTrue();
        }
    }

    @Test
    void aLongReplyThatIsUnderWayHoldsUpNoShorterOneAndNoMessage() {
        Simulation simulation = connected(new Settings(), new Settings());
        Outcome.of(simulation.server.connection.respond(CallTest::reply));
        Outcome<Message> longest = Outcome.of(simulation.client.connection.request(lengthOf(20 << 20)));
        stepUntil(simulation, () -> simulation.server.transport.sentFrames.contains(Frames.REPLY_MORE));

        Outcome<Void> others = Outcome.of(Mono.when(
                Flux.just(100, 100_000, 1 << 20)
                        .flatMap(length -> simulation.client.connection.request(lengthOf(length))),
                simulation.server.connection.send(Message.of("a")),
                simulation.client.connection.receive().next()));
        stepUntil(simulation, others::succeeded);
        assertThat(Collections.frequency(simulation.server.transport.sentFrames, Frames.REPLY_MORE))
                .as("of the 320 parts of the longest")
                .isLessThan(160);
        stepUntil(simulation, longest::succeeded);
    }

    @Test
    void aResponderWhosePeerTakesNoRepliesStopsAtItsBudgetAndLosesNoRequest() {
        Simulation simulation = connected(new Settings(), new Settings(), smallBudget());
        AtomicInteger performed = new AtomicInteger();
        Outcome.of(simulation.server.connection.respond(
                request -> reply(request).doOnNext(any -> performed.incrementAndGet())));
        simulation.runUntilIdle();

        simulation.server.delayed = true;
        Outcome<Message> replies =
                Outcome.of(Flux.range(0, 100).flatMap(i -> simulation.client.connection.request(lengthOf(1 << 20))));
        simulation.runUntilIdle();
        assertThat(performed).as("replies of 1 MiB, with 2 MiB for them").hasValue(4);

        simulation.server.delayed = false;
        simulation.runUntilIdle();
        assertThat(replies.values).hasSize(100);
        assertThat(performed).hasValue(100);
    }

    @Test
    void slowHandlersOfLongRequestsHoldUpNoShortRequestAndNoLongReplyThatTheyWaitFor() {
        Simulation simulation = connected(new Settings(), new Settings(), smallBudget());
        Connection server = simulation.server.connection;
        Outcome.of(simulation.client.connection.respond(CallTest::reply));
        Outcome.of(server.respond(request -> request.length() < 100
                ? Mono.just(request)
                : Mono.delay(Duration.ofMinutes(1), server.scheduler()).then(server.request(lengthOf(1 << 20)))));

        Outcome<Message> longOnes = Outcome.of(
                Flux.range(0, 12).flatMap(i -> simulation.client.connection.request(Message.wrap(new byte[1 << 20]))));
        simulation.runUntilIdle();
        Outcome<Message> shortOne = Outcome.of(simulation.client.connection.request(lengthOf(0)));
        simulation.runUntilIdle();
        assertThat(shortOne.succeeded()).isTrue();
        assertThat(simulation.server.memory.budget().used(MemoryBudget.Use.WINDOWS))
                .isEqualTo(3 << 20);

        simulation.advanceUntil(longOnes::hasEnded, Duration.ofMinutes(10));
        assertThat(longOnes.values).hasSize(12);
    }

    @Test
    void aPeerThatTakesNoRepliesIsAbortedAndHoldsUpNoOther() {
        MemoryManager memory = smallBudget();
        Simulation hog = connected(
                new Settings().heartbeatTimeout(Duration.ZERO), new Settings().heartbeatTimeout(Duration.ZERO), memory);
        Simulation other = connected(new Settings(), new Settings(), memory);
        Outcome.of(hog.server.connection.respond(CallTest::reply));
        Outcome.of(other.server.connection.respond(request -> request.length() > 100 ? Mono.never() : reply(request)));
        hog.runUntilIdle();
        hog.server.delayed = true;
        Outcome.of(Flux.range(0, 10).flatMap(i -> hog.client.connection.request(lengthOf(1 << 20))));
        hog.runUntilIdle();

        Outcome.of(Flux.range(0, 2).flatMap(i -> other.client.connection.request(Message.wrap(new byte[20_000]))));
        other.runUntilIdle();
        Outcome<Message> reply = Outcome.of(other.client.connection.request(lengthOf(1)));
        other.runUntilIdle();
        assertThat(reply.succeeded()).isTrue();

        Outcome<CloseReason> end = Outcome.of(hog.server.connection.onClose());
        assertThat(hog.advanceUntil(end::hasEnded, Duration.ofMinutes(1)))
                .isBetween(Duration.ofSeconds(30), Duration.ofSeconds(31));
        assertThat(memory.budget().used(MemoryBudget.Use.WINDOWS)).isEqualTo(40_000);
    }

    /** It has 2 MiB for a backlog. */
    private static MemoryManager smallBudget() {
        return new MemoryManager(8 << 20, Runnable::run, Runnable::run, domain -> {});
    }

    @Test
    void manyRangesOfAFileShareAFewPackets(@TempDir Path folder) throws IOException {
        Simulation simulation = connected(new Settings(), new Settings());
        RemoteRegion remote = serve(simulation, Files.write(folder.resolve("file"), new byte[1 << 20]));
        Connection.Batch batch = simulation.client.connection.batch();
        for (int i = 0; i < 1000; i++) {
            batch = batch.read(remote, 1000L * i, ByteBuffer.allocate(256));
        }
        int before = simulation.client.transport.posts;

        Outcome<Void> all = Outcome.of(batch.execute());
        stepUntil(simulation, all::succeeded);
        assertThat(simulation.client.transport.posts - before).isLessThan(20);
    }

    private static RemoteRegion serve(Simulation simulation, Path file) {
        Outcome.of(
                simulation.server.connection.expose("file", simulation.server.memory.mapReadOnly(file), Access.READ));
        Outcome<RemoteRegion> remote = Outcome.of(simulation.client.connection.remoteRegion("file"));
        simulation.runUntilIdle();
        return remote.values.get(0);
    }

    /** What is not in the file just then is in no page cache either. */
    @Test
    void aColdPageIsLeftToAnotherThreadWhileTheConnectionGoesOn(@TempDir Path folder) throws IOException {
        Simulation simulation = connected(new Settings(), new Settings());
        Path file = Files.write(folder.resolve("file"), new byte[] {1, 2, 3});
        RemoteRegion remote = serve(simulation, file);
        Outcome.of(simulation.server.connection.respond(CallTest::reply));
        Files.write(file, new byte[0]);

        Outcome<ByteBuffer> read = Outcome.of(remote.read(1, 2));
        stepUntil(simulation, () -> !simulation.server.jobs.isEmpty());
        Runnable disk = simulation.server.jobs.remove();
        Outcome<Void> others = Outcome.of(Mono.when(
                simulation.client.connection.request(lengthOf(8)),
                simulation.server.connection.send(Message.of("a")),
                simulation.client.connection.receive().next()));
        simulation.runUntilIdle();
        assertThat(List.of(others.succeeded(), read.hasEnded())).containsExactly(true, false);

        Files.write(file, new byte[] {1, 2, 3});
        disk.run();
        simulation.runUntilIdle();
        assertThat(read.values).containsExactly(ByteBuffer.wrap(new byte[] {2, 3}));
    }

    @Test
    void aSilentPeerEndsAsTimedOutAndACutAsLost() {
        Simulation silent = connected(new Settings(), new Settings());
        Outcome<CloseReason> timedOut = Outcome.of(silent.client.connection.onClose());
        silent.server.paused = true;
        silent.advanceUntil(timedOut::hasEnded, Duration.ofMinutes(1));
        Simulation cut = connected(new Settings(), new Settings());
        Outcome<CloseReason> lost = Outcome.of(cut.client.connection.onClose());
        cut.cut();
        cut.runUntilIdle();

        assertThat(timedOut.values.get(0))
                .asString()
                .startsWith("TIMED_OUT (LOCAL)")
                .contains("heartbeatTimeout");
        assertThat(lost.values.get(0)).asString().startsWith("LOST (UNKNOWN)");
    }
}
