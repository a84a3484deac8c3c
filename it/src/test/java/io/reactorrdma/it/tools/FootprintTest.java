package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.samples.soak.Footprint;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the soak and the tests of growth measure with. */
class FootprintTest {
    @ParameterizedTest
    @CsvSource({"/dev/null, 1", "/proc/self/fdinfo/0, 1", "/proc/meminfo, 0", "/sys/fs/cgroup, 0"})
    void everyDescriptorCountsButThoseByWhichTheJvmLearnsItsLimits(Path file, int counted) throws IOException {
        Footprint.take(); // opens the jars that it needs
        long before = Footprint.take().descriptors();
        try (FileChannel open = FileChannel.open(file)) {
            assertThat(Footprint.take().descriptors() - before).as("%s", open).isEqualTo(counted);
        }
    }
}
