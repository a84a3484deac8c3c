package io.reactorrdma.it.durable;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.samples.support.Shell;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The log sample over verbs, on the ext4 disk of a guest that is killed again and again, page cache and all. */
class PowerCutTest {
    private Path disk;
    /** The records acknowledged, and the bytes that each follower has confirmed. */
    private long[] promised = new long[1 + Cluster.FOLLOWERS];

    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS) // Each line of a guest has its own.
    void nothingThatWasAcknowledgedIsLost(@TempDir Path folder) {
        int cuts = Integer.getInteger("it.powerCuts", 2);
        disk = folder.resolve("disk.img");
        Prerequisites.prepare("a disk", "/sbin/mkfs.ext4", "-q", disk.toString(), "128M");
        SplittableRandom random = new SplittableRandom(Checks.SEED);
        for (int cut = 1; cut <= cuts; cut++) {
            liveAndDie(random);
            System.out.println("Power cut " + cut + " of " + cuts + ", after " + promised[0] + " records");
        }
        try (Child guest = boot(Cluster.class.getName(), "/run/disk")) {
            checkWhatIsLeft(guest);
            assertThat(guest.outcome().status()).isZero();
        }
    }

    private Child boot(String... program) {
        ProcessBuilder builder = new ProcessBuilder(
                Prerequisites.ROOT.resolve("it/guest/boot").toString(), Shell.quote(Child.java(program)));
        builder.environment().put("GUEST_DISK", disk.toString());
        return new Child(builder.directory(disk.getParent().toFile()));
    }

    private static long[] numbers(String line, String word) {
        assertThat(line).startsWith(word + " ");
        return Arrays.stream(line.split(" "))
                .filter(field -> field.matches("\\d+"))
                .mapToLong(Long::parseLong)
                .toArray();
    }

    private void checkWhatIsLeft(Child guest) {
        int holders = 0;
        for (int i = 0; i < Cluster.FOLLOWERS; i++) {
            long[] held = numbers(guest.nextLine(), "holds");
            assertThat(held[1]).as("the bytes that follower %d holds", i).isGreaterThanOrEqualTo(promised[1 + i]);
            holders += held[0] >= promised[0] ? 1 : 0;
        }
        assertThat(holders)
                .as("the followers that hold every acknowledged record")
                .isGreaterThanOrEqualTo(2);
    }

    private void liveAndDie(SplittableRandom random) {
        try (Child guest = boot(Cluster.class.getName(), "/run/disk", "verbs://192.0.2.1:0")) {
            checkWhatIsLeft(guest);
            for (int lines = random.nextInt(1, 150); lines > 0; lines--) {
                promised = numbers(guest.nextLine(), "acknowledged");
            }
            LockSupport.parkNanos(random.nextInt(30_000_000));
            List<ProcessHandle> machines = ProcessHandle.of(guest.pid())
                    .orElseThrow()
                    .descendants()
                    .filter(process -> process.info().command().orElse("").contains("qemu-system"))
                    .toList();
            assertThat(machines).singleElement().satisfies(ProcessHandle::destroyForcibly);
            for (String line : guest.outcome().lines()) {
                promised = line.matches("acknowledged .* \\.") ? numbers(line, "acknowledged") : promised;
            }
        }
    }
}
