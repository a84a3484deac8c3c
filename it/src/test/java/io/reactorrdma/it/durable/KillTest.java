package io.reactorrdma.it.durable;

import static io.reactorrdma.it.support.Checks.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.Main;
import io.reactorrdma.samples.log.Leader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The log sample, with followers in processes that are killed or stopped. */
class KillTest {
    private static final int KILLS = 50;
    private static final int BURST = 200;
    private static final int SIZE = 8 << 20;

    @TempDir
    Path folder;

    private final Rdma rdma = Rdma.builder().build();
    private final Child[] followers = new Child[3];
    private final List<String> addresses = new ArrayList<>();

    @AfterEach
    void stop() {
        rdma.dispose();
        for (Child follower : followers) {
            follower.close();
        }
    }

    private Path file(int follower) {
        return folder.resolve("follower-" + follower);
    }

    private String start(int follower, String address) {
        followers[follower] = Child.of(
                Main.class,
                "sample",
                "log",
                "follower",
                address,
                file(follower).toString(),
                "--size=" + SIZE,
                "--until-input-ends");
        String line = followers[follower].nextLine();
        assertThat(line).matches("\\w+://\\S+");
        return line;
    }

    private Leader lead() throws IOException {
        for (int i = addresses.size(); i < followers.length; i++) {
            addresses.add(start(i, TestTransport.addressToReuse()));
        }
        return new Leader(rdma, folder.resolve("leader"), SIZE, addresses, 2);
    }

    @Test
    void followersKilledAtRandomHoldAllThatTheyConfirmedAndNothingTorn() throws IOException {
        SplittableRandom random = new SplittableRandom(Checks.SEED);
        int midWay = 0;
        try (Leader leader = lead()) {
            for (int kill = 0; kill < KILLS; kill++) {
                int victim = random.nextInt(followers.length);
                long moment = leader.count() + random.nextInt(BURST / 2);
                AtomicLong acknowledged = new AtomicLong(leader.count());
                CompletableFuture<Long> reached = new CompletableFuture<>();
                CompletableFuture<Void> burst = Records.append(leader, BURST)
                        .doOnNext(index -> acknowledged.set(index + 1))
                        .filter(index -> index == moment)
                        .doOnNext(reached::complete)
                        .then()
                        .toFuture();
                await(reached);
                LockSupport.parkNanos(random.nextInt(500_000));
                followers[victim].close();

                assertAQuorumHolds(acknowledged.get());
                await(burst);
                assertThat(Records.verify(file(victim)).tail()).isGreaterThanOrEqualTo(leader.confirmed(victim));
                midWay += Records.verify(file(victim)).count() < leader.count() ? 1 : 0;
                await(Records.append(leader, 1).then());
                start(victim, addresses.get(victim));
                await(leader.caughtUp());
                assertThat(Records.verify(file(victim)).count()).isEqualTo(leader.count());
            }
        }
        assertThat(midWay).as("the kills that came under traffic").isPositive();
    }

    @Test
    void aFollowerWhoseRecordsDifferFromTheLeadersIsNotCounted() throws IOException {
        try (Leader leader = lead()) {
            await(Records.append(leader, 1).then(leader.caughtUp()));
            Files.copy(file(0), folder.resolve("backup"));
            await(Records.append(leader, 1).then(leader.caughtUp()));
        }
        Files.copy(folder.resolve("backup"), folder.resolve("leader"), StandardCopyOption.REPLACE_EXISTING);
        followers[1].close();
        Files.delete(file(1));
        start(1, addresses.get(1));

        PrintStream errors = System.err;
        ByteArrayOutputStream said = new ByteArrayOutputStream();
        System.setErr(new PrintStream(said, true, UTF_8));
        try (Leader restored = lead()) {
            CompletableFuture<Long> waiting = restored.append(new byte[100]).toFuture();
            Checks.eventually("the new follower has it", () -> restored.confirmed(1) > 9100);
            for (int stale : List.of(0, 2)) {
                String refusal = "follower " + addresses.get(stale) + ": Its records differ";
                Checks.eventually("it is refused", () -> said.toString(UTF_8).contains(refusal));
                assertThat(restored.confirmed(stale)).isZero();
            }

            assertThat(waiting).isNotDone();
        } finally {
            System.setErr(errors);
        }
    }

    private void assertAQuorumHolds(long count) throws IOException {
        int holders = 0;
        for (int i = 0; i < followers.length; i++) {
            holders += Records.verify(file(i)).count() >= count ? 1 : 0;
        }
        assertThat(holders).isGreaterThanOrEqualTo(2);
    }

    @Test
    void aSlowFollowerGetsEverythingAndTwoStopTheQuorum() throws IOException {
        try (Leader leader = lead()) {
            await(Records.append(leader, 10).then(leader.caughtUp()));
            followers[0].signal("STOP");
            await(Records.append(leader, 500).then());
            followers[1].signal("STOP");
            CompletableFuture<Void> waiting = Records.append(leader, 1).then().toFuture();
            long before = leader.confirmed(1);
            Checks.eventually("the last follower has it", () -> leader.confirmed(2) > before);
            assertThat(waiting).isNotDone();

            followers[0].signal("CONT");
            followers[1].signal("CONT");

            await(waiting);
            await(leader.caughtUp());
        }
        try (Leader restarted = lead()) {
            assertThat(await(Records.append(restarted, 1).single())).isEqualTo(511);
            await(restarted.caughtUp());
        }
        assertThat(Records.verify(file(0)).count()).isEqualTo(512);
    }
}
