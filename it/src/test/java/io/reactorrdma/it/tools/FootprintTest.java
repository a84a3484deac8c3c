package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.samples.soak.Footprint;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** What the soak and the tests of growth measure with. */
class FootprintTest {
    @Test
    void everyDescriptorCountsButThoseByWhichTheJvmLearnsItsLimits() {
        Child opener = Child.of(Opener.class, "/dev/null", "/proc/self/fdinfo/0", "/proc/meminfo", "/sys/fs/cgroup");

        assertThat(opener.outcome().lines()).endsWith("1", "1", "0", "0");
    }

    /** Prints what each file adds while it is open, in a process where nothing else opens or closes any. */
    static final class Opener {
        private Opener() {}

        public static void main(String[] files) throws IOException {
            Footprint.take(); // opens the jars that it needs
            for (String file : files) {
                long before = Footprint.take().descriptors();
                FileChannel open = FileChannel.open(Path.of(file));
                System.out.println(Footprint.take().descriptors() - before);
                open.close();
            }
        }
    }
}
