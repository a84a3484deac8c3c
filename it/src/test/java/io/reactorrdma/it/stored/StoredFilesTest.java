package io.reactorrdma.it.stored;

import static io.reactorrdma.it.support.Checks.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.log.Follower;
import io.reactorrdma.samples.log.Leader;
import io.reactorrdma.samples.log.LogFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that a release wrote open whole in this version. {@code it/stored/README.md} says what they hold. */
@ParameterizedClass(name = "{0}")
@ValueSource(strings = "0.1.0")
class StoredFilesTest {
    private static final int REGION_LENGTH = 5003;
    private static final int LOG_SIZE = 12_288;
    private static final List<String> RECORDS = List.of("one", "", "grüße", "x".repeat(5000), "last");

    @Parameter
    String release;

    @TempDir
    Path folder;

    private final Rdma rdma = Rdma.builder().build();

    @AfterEach
    void dispose() {
        rdma.dispose();
        await(rdma.onDispose());
    }

    private Path original(String name) {
        return Prerequisites.ROOT.resolve("it/stored").resolve(release).resolve(name);
    }

    private Path copyOf(String name) throws IOException {
        return Files.copy(original(name), folder.resolve(name));
    }

    private static List<String> recordsOf(Path log) throws IOException {
        List<String> records = new ArrayList<>();
        LogFile.Contents contents =
                LogFile.read(log, record -> records.add(UTF_8.decode(record).toString()));
        assertThat(contents.whole()).isEqualTo(contents.tail());
        return records;
    }

    @Test
    void aFileRegionHoldsItsBytesAndNumbersAndIsUnchangedByBeingOpened() throws IOException {
        Path file = copyOf("region");
        Region region = rdma.file(file, REGION_LENGTH);
        try (region) {
            assertThat(region.getLong(0)).isEqualTo(0x0102030405060708L);
            assertThat(region.getInt(8)).isEqualTo(-2);
            byte[] bytes = Checks.bytesOf(region);
            assertThat(bytes).hasSize(REGION_LENGTH);
            for (int i = 12; i < REGION_LENGTH; i++) {
                assertThat(bytes[i]).as("byte %d", i).isEqualTo((byte) (i % 251));
            }
        }
        await(region.idle());

        assertThat(file).hasSameBinaryContentAs(original("region"));
    }

    @Test
    void theLogsAreReadWhole() throws IOException {
        assertThat(recordsOf(copyOf("leader.log"))).isEqualTo(RECORDS);
        assertThat(recordsOf(copyOf("follower.log"))).isEqualTo(RECORDS);
    }

    @Test
    void theLeaderAndItsFollowerGoOnFromWhereTheyWere() throws IOException {
        Path leaders = copyOf("leader.log");
        Path followers = copyOf("follower.log");
        String address = Follower.start(rdma, followers, LOG_SIZE, TestTransport.freeAddress())
                .address()
                .toString();

        try (Leader leader = new Leader(rdma, leaders, LOG_SIZE, List.of(address), 1)) {
            assertThat(await(leader.append("new".getBytes(UTF_8)))).isEqualTo(RECORDS.size());
        }

        List<String> all = Stream.concat(RECORDS.stream(), Stream.of("new")).toList();
        assertThat(recordsOf(leaders)).isEqualTo(all);
        assertThat(recordsOf(followers)).isEqualTo(all);
    }
}
