package io.reactorrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileRegionTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    @TempDir
    Path folder;

    private final Rdma rdma = Rdma.builder().build();

    @AfterEach
    void dispose() {
        rdma.dispose();
    }

    @Test
    void aFileIsLengthenedWithZerosAndNeverShortened() throws IOException {
        Path file = Files.write(folder.resolve("a file"), new byte[] {1, 2, 3, 4});
        try (Region shorter = rdma.file(file, 2)) {
            assertThat(shorter.getShort(0)).isEqualTo((short) 0x0201);
            shorter.putByte(0, (byte) 9);
        }
        assertThat(file).hasBinaryContent(new byte[] {9, 2, 3, 4});

        Region longer = rdma.fileAsync(file, 6).block(TIMEOUT);
        longer.putByte(5, (byte) 8);
        rdma.dispose();

        assertThat(file).hasBinaryContent(new byte[] {9, 2, 3, 4, 0, 8});
    }

    @Test
    void persistWritesTheWordsOfItsRangeAndNoOthers() throws IOException {
        SplittableRandom random = new SplittableRandom(1);
        Path file = folder.resolve("file");
        byte[] expected = new byte[600_001];
        Region region = rdma.file(file, expected.length);
        for (int round = 0; round < 100; round++) {
            for (int i = 0; i < 50; i++) {
                region.putByte(random.nextInt(expected.length), (byte) random.nextInt());
            }
            int from = random.nextInt(expected.length);
            int length = random.nextInt(expected.length - from + 1) >> random.nextInt(18);
            region.putByte(from, (byte) round);
            region.putByte(from + Math.max(0, length - 1), (byte) round);
            int start = from & -8;
            region.get(start, expected, start, Math.min(expected.length, (from + length + 7) & -8) - start);

            region.persist(from, length).block(TIMEOUT);

            assertThat(Arrays.mismatch(Files.readAllBytes(file), expected)).isEqualTo(-1);
        }
    }

    @Test
    void whatCannotBeOpenedOrPersistedSaysWhy() throws IOException {
        Path file = folder.resolve("file");
        Region region = rdma.file(file, 8);

        assertThatThrownBy(() -> rdma.file(file, 8))
                .isInstanceOf(StorageException.class)
                .hasMessageContaining("has it open");
        assertThatThrownBy(() -> rdma.file(folder, 8)).hasMessageContaining("not an ordinary file");
        assertThatThrownBy(() -> rdma.file(Path.of("/dev/null"), 8)).hasMessageContaining("not an ordinary file");
        assertThatThrownBy(() -> rdma.file(folder.resolve("no/file"), 8)).hasMessageContaining("folder does not exist");
        assertThatThrownBy(() -> rdma.file(folder.resolve("other"), -1)).isInstanceOf(InvalidArgumentException.class);
        assertThatThrownBy(() -> rdma.allocate(8).persist().block(TIMEOUT)).isInstanceOf(UnsupportedException.class);

        Files.delete(file);
        assertThatThrownBy(() -> region.persist().block(TIMEOUT)).hasMessageContaining("deleted");
        Region closed = rdma.file(file, 8);
        closed.close();
        assertThatThrownBy(() -> closed.persist().block(TIMEOUT)).isInstanceOf(InvalidStateException.class);
    }

    @Test
    @Tag("native")
    void whatIsNotPersistentMemoryIsRefusedAsThat() throws IOException {
        Path file = Files.write(folder.resolve("file"), new byte[8]);

        assertThatThrownBy(() -> rdma.pmem(file))
                .isInstanceOf(StorageException.class)
                .hasMessageContaining("ndctl");
        assertThatThrownBy(() -> rdma.pmem(Path.of("/dev/zero"))).hasMessageContaining("no such DAX device");
    }

    @Test
    void onlyWhatWasWrittenThroughTheRegionIsWrittenBack() throws IOException {
        Path file = Files.writeString(folder.resolve("file"), "old contents");
        Region region = rdma.file(file, Files.size(file));
        Files.writeString(file, "NEW CONTENTS");

        region.persist().block(TIMEOUT);
        assertThat(file).hasContent("NEW CONTENTS");

        region.putByte(3, (byte) '-');
        region.persist().block(TIMEOUT);
        assertThat(file).hasContent("NEW-CONTENTS");

        Files.writeString(file, "a");
        region.close();
        assertThat(file).hasContent("a");
    }

    @Test
    void aByteThatIsChangedBackIsWrittenAgain() throws IOException {
        Path file = Files.writeString(folder.resolve("file"), "a");
        try (Region region = rdma.file(file, 1)) {
            region.putByte(0, (byte) 'b');
            region.persist().block(TIMEOUT);
            region.putByte(0, (byte) 'a');
        }

        assertThat(file).hasContent("a");
    }

    @Test
    void disposeOnAnInterruptedThreadFinishesAndKeepsTheInterrupt() {
        Path file = folder.resolve("file");
        rdma.file(file, 1).putByte(0, (byte) 'a');

        Thread.currentThread().interrupt();
        rdma.dispose();
        boolean finished = rdma.onDispose().toFuture().isDone();

        assertThat(Thread.interrupted()).isTrue();
        assertThat(finished).isTrue();
        assertThat(file).hasContent("a");
    }

    @Test
    void disposeWritesFilesBackThoughAPollerIsStuck() {
        Path file = folder.resolve("file");
        rdma.file(file, 1).putByte(0, (byte) 'a');
        CompletableFuture<Void> resume = new CompletableFuture<>();
        rdma.pollers().next().poller().execute(resume::join);
        try {
            rdma.dispose();

            assertThat(file).hasContent("a");
        } finally {
            resume.complete(null);
        }
    }
}
